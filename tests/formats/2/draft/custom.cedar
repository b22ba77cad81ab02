@id("not-the-founder")
forbid (principal, action == CedarGate::Action::"crm___lookup_customer", resource)
when { context.input.customer_id == "c-0" };
