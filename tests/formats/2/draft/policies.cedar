@id("rule-3/grant/billing.get_invoice")
@rule("rule-3")
@sentence("Any agent may call any tool except refund and deploy.")
permit (
  principal,
  action == CedarGate::Action::"billing___get_invoice",
  resource
);

@id("rule-3/grant/crm.lookup_customer")
@rule("rule-3")
@sentence("Any agent may call any tool except refund and deploy.")
permit (
  principal,
  action == CedarGate::Action::"crm___lookup_customer",
  resource
);

@id("rule-3/grant/files.edit_file")
@rule("rule-3")
@sentence("Any agent may call any tool except refund and deploy.")
permit (
  principal,
  action == CedarGate::Action::"files___edit_file",
  resource
);

@id("rule-3/grant/files.read_file")
@rule("rule-3")
@sentence("Any agent may call any tool except refund and deploy.")
permit (
  principal,
  action == CedarGate::Action::"files___read_file",
  resource
);

@id("rule-3/grant/files.write_file")
@rule("rule-3")
@sentence("Any agent may call any tool except refund and deploy.")
permit (
  principal,
  action == CedarGate::Action::"files___write_file",
  resource
);

@id("rule-3/grant/mail.send_email")
@rule("rule-3")
@sentence("Any agent may call any tool except refund and deploy.")
permit (
  principal,
  action == CedarGate::Action::"mail___send_email",
  resource
);

@id("rule-3/grant/web.fetch_url")
@rule("rule-3")
@sentence("Any agent may call any tool except refund and deploy.")
permit (
  principal,
  action == CedarGate::Action::"web___fetch_url",
  resource
);

@id("small/grant/billing.refund")
@rule("small")
@sentence("Agents with role support may call refund when amount is at most 500.")
permit (
  principal in CedarGate::Role::"support",
  action == CedarGate::Action::"billing___refund",
  resource
)
when {
  context.input.amount.greaterThanOrEqual(decimal("0.0")) &&
  context.input.amount.lessThanOrEqual(decimal("500.0"))
};

@id("rule-5/grant/billing.refund")
@rule("rule-5")
@sentence("Los agentes con rol support pueden llamar a refund con aprobación cuando amount es mayor que 500.")
permit (
  principal in CedarGate::Role::"support",
  action == CedarGate::Action::"billing___refund",
  resource
)
when {
  context.approved && context.input.amount.greaterThan(decimal("500.0"))
};

@id("ceiling/prohibition/billing.refund")
@rule("ceiling")
@sentence("No agent may call refund when amount is over 5,000.")
forbid (
  principal,
  action == CedarGate::Action::"billing___refund",
  resource
)
when {
  if context.input.amount.greaterThanOrEqual(decimal("0.0"))
  then context.input.amount.greaterThan(decimal("5000.0"))
  else true
};

@id("rule-7/grant/ops.deploy")
@rule("rule-7")
@sentence("Only agents with role ops may call deploy.")
permit (
  principal in CedarGate::Role::"ops",
  action == CedarGate::Action::"ops___deploy",
  resource
);

@id("rule-7/only-roles/ops.deploy")
@rule("rule-7")
@sentence("Only agents with role ops may call deploy.")
forbid (
  principal,
  action == CedarGate::Action::"ops___deploy",
  resource
)
when {
  !(principal in CedarGate::Role::"ops")
};

@id("rule-8/approval/ops.deploy")
@rule("rule-8")
@sentence("Calls to deploy need approval when environment is production or force is true.")
forbid (
  principal,
  action == CedarGate::Action::"ops___deploy",
  resource
)
when {
  !context.approved &&
  ((if context.input has environment then context.input.environment == "production" else true) ||
   (context.input has force && context.input.force == true))
};

@id("rule-9/scope")
@rule("rule-9")
@sentence("Task review is limited to any tool in group readers.")
forbid (
  principal,
  action,
  resource
)
when {
  context has task &&
  context.facts["the agent's task, folded"] == "review" &&
  !(action in [
     CedarGate::Action::"billing___get_invoice",
     CedarGate::Action::"crm___lookup_customer",
     CedarGate::Action::"files___read_file"
   ])
};

@id("once/limit/billing.refund")
@rule("once")
@sentence("Calls to refund with the same invoice_id are limited to 1 per session.")
forbid (
  principal,
  action == CedarGate::Action::"billing___refund",
  resource
)
when {
  context.facts["the number of calls to billing.refund with the same invoice_id per session"] > 1
};

@id("budget/limit/billing.refund")
@rule("budget")
@sentence("The total of amount in calls to refund is limited to 2,000 per session.")
forbid (
  principal,
  action == CedarGate::Action::"billing___refund",
  resource
)
when {
  if context.input.amount.greaterThanOrEqual(decimal("0.0"))
  then context.facts["the total of amount in calls to billing.refund per session"].greaterThan(decimal("2000.0"))
  else true
};

@id("daily/limit/web.fetch_url")
@rule("daily")
@sentence("Calls to fetch_url are limited to 2 per day.")
forbid (
  principal,
  action == CedarGate::Action::"web___fetch_url",
  resource
)
when {
  context.facts["the number of calls to web.fetch_url per day"] > 2
};

@id("hourly/limit/crm.lookup_customer")
@rule("hourly")
@sentence("Calls to lookup_customer with the same customer_id are limited to 1 per hour for each agent.")
forbid (
  principal,
  action == CedarGate::Action::"crm___lookup_customer",
  resource
)
when {
  context.facts["the number of calls to crm.lookup_customer with the same customer_id per hour for each agent"] > 1
};

@id("edits/limit/files.edit_file")
@rule("edits")
@sentence("Calls to edit_file with exactly the same path are limited to 5 per session.")
forbid (
  principal,
  action == CedarGate::Action::"files___edit_file",
  resource
)
when {
  context.facts["the number of calls to files.edit_file with exactly the same path per session"] > 5
};

@id("unread/prohibition/files.write_file")
@rule("unread")
@sentence("No agent may call write_file when read_file was called with the same path.")
forbid (
  principal,
  action == CedarGate::Action::"files___write_file",
  resource
)
when {
  ["yes", "unknown"].contains(context.facts["called files.read_file with the same path"])
};

@id("within-invoice/prohibition/billing.refund")
@rule("within-invoice")
@sentence("No agent may call refund unless amount is at most the total returned by get_invoice with the same invoice_id.")
forbid (
  principal,
  action == CedarGate::Action::"billing___refund",
  resource
)
when {
  if context.input.amount.greaterThanOrEqual(decimal("0.0"))
  then ["no", "missing", "unknown"].contains(context.facts["amount is at most the total returned by billing.get_invoice with the same invoice_id"])
  else true
};

@id("read-first/prohibition/files.edit_file")
@rule("read-first")
@sentence("No agent may call edit_file unless read_file was called with the same path.")
forbid (
  principal,
  action == CedarGate::Action::"files___edit_file",
  resource
)
when {
  ["no", "missing", "unknown"].contains(context.facts["called files.read_file with the same path"])
};

@id("known-address/prohibition/mail.send_email")
@rule("known-address")
@sentence("No agent may call send_email unless every to came from the user or from the email returned by lookup_customer.")
forbid (
  principal,
  action == CedarGate::Action::"mail___send_email",
  resource
)
when {
  context.facts["each to came from the user or from the email returned by crm.lookup_customer"].containsAny(["no", "missing", "unknown"])
};

@id("no-leak/prohibition/web.fetch_url")
@rule("no-leak")
@sentence("No agent may call fetch_url when the session is labelled private.")
forbid (
  principal,
  action == CedarGate::Action::"web___fetch_url",
  resource
)
when {
  context.labels.contains("private")
};

@id("rule-22/prohibition/web.fetch_url")
@rule("rule-22")
@sentence("No agent may call fetch_url when url is not a URL at example.com.")
forbid (
  principal,
  action == CedarGate::Action::"web___fetch_url",
  resource
)
when {
  if context.facts has "URL host of url"
  then !(context.facts["URL host of url"] == "example.com" ||
     context.facts["URL host of url"] like "*.example.com")
  else true
};

@id("rule-23/prohibition/files.write_file")
@rule("rule-23")
@sentence("No agent may call write_file when path is not inside \"/srv\" or path is named \"*.pem\".")
forbid (
  principal,
  action == CedarGate::Action::"files___write_file",
  resource
)
when {
  (if context.facts has "through links, path is inside '/srv'"
   then ["no", "missing", "unknown"].contains(context.facts["through links, path is inside '/srv'"])
   else (if context.facts has "path, resolved"
      then !(context.facts["path, resolved"] == "/srv" ||
         context.facts["path, resolved"] like "/srv/*")
      else true)) ||
  (if context.facts has "through links, path is named '*.pem'"
   then ["yes", "unknown"].contains(context.facts["through links, path is named '*.pem'"])
   else (if context.facts has "last part of path"
      then context.facts["last part of path, folded"] like "*.pem"
      else true))
};

@id("rule-24/prohibition/mail.send_email")
@rule("rule-24")
@sentence("No agent may call send_email when some link in body is not a URL at example.com or the length of to is over 5.")
forbid (
  principal,
  action == CedarGate::Action::"mail___send_email",
  resource
)
when {
  context.facts["each link in body is a URL at 'example.com'"].containsAny(["no", "missing", "unknown"]) ||
  context.facts["the length of to"] > 5
};

@id("rule-25/prohibition/mail.send_email")
@rule("rule-25")
@sentence("No agent may call send_email when body matches signature secret or ticket or body is classified as medical.")
forbid (
  principal,
  action == CedarGate::Action::"mail___send_email",
  resource
)
when {
  ["yes", "unknown"].contains(context.facts["body matches signature secret or ticket"]) ||
  ["yes", "unknown"].contains(context.facts["body is classified as medical"])
};

@id("rule-26/prohibition/files.write_file")
@rule("rule-26")
@sentence("No agent may call write_file when content is destructive SQL or content runs \"git push\" with \"--force\".")
forbid (
  principal,
  action == CedarGate::Action::"files___write_file",
  resource
)
when {
  ["yes", "unknown"].contains(context.facts["content is destructive SQL"]) ||
  ["yes", "unknown"].contains(context.facts["content runs 'git push' with '--force'"])
};

@id("rule-27/prohibition/ops.deploy")
@rule("rule-27")
@sentence("No agent may call deploy unless the call passes check change_window.")
forbid (
  principal,
  action == CedarGate::Action::"ops___deploy",
  resource
)
when {
  ["no", "missing", "unknown"].contains(context.facts["passes check change_window"])
};
