// Code that takes the whole environment, and not one variable, to send it or to pick out credentials.
// Copying it for a child process is ordinary, and `plausible` drops that.

rule environment_is_sent : env_harvest {
  strings:
    $all_python = /(dict|str|repr|list|sorted|dumps|urlencode|format|copy)\(\s?([a-z_]{1,12}\.|__import__\(.os.\)\.)?environb?(\.items\(\)|\.copy\(\))?\s?[,)]/
    $all_given = /(json|data|params|body|content|headers)["']?\s?[=:]\s?([a-z_]{1,12}\.environb?|environb?|process\.env|Bun\.env)\s?[,)}]/
    $all_loop = /\bin\s{1,4}([a-z_]{1,12}\.)?environb?(\.items\(\)|\.keys\(\)|\.values\(\))/
    $all_copied = /environb?\.copy\(\)/
    $all_unpacked = /\*\*([a-z_]{1,12}\.)?environb?\b/
    $all_node = /(stringify|entries|keys|values|URLSearchParams|inspect|send|write|end)\(\s?(process\.env|process\[.env.\]|Bun\.env)\s?[,)]/
    $all_spread = /\.\.\.(process|Bun)\.env\s{0,20}[,}]/
    $all_nested = /stringify\(\{[^\n()]{0,80}process\.env\s?[,}]|(post|put)\([^\n(),]{1,100}, ?process\.env\s?[,)]/
    $all_deno = "Deno.env.toObject()"
    $all_ruby = /\bENV\.(to_h|to_a|to_json|each|map|inspect)/
    $all_php = /(json_encode|serialize|http_build_query)\((\$_ENV|getenv\(\))\)/
    $all_perl = /\\%ENV\b|keys %ENV\b/
    $all_shell = /(\$\(|`)(env|printenv|export -p)(\)|`| ?\|)/
    $all_saved = /\b(env|printenv) > ?[\/a-z$"]/
    $all_proc = /\/proc\/(self|[0-9]{1,7}|\*|\$\$)\/environ/
    $send_python = /(requests|httpx|session|client)\.(post|put|patch|request)\(|urlopen\(|\.sendall\(|HTTPS?Connection\(/
    $send_query = /(requests|httpx)\.get\([^\n]{0,120}(params|headers)=/
    $send_node = /\bfetch\(|axios\.(post|put)\(|https?\.request\(|sendBeacon\(/
    $send_other = /Net::HTTP|LWP::UserAgent|HTTP::Tiny|curl_exec\(|file_get_contents\(["']http/
    $send_shell = /\b(curl|wget) [^\n]{0,200}(-d|--data|-F|--form|-T|--post-data|--post-file)/
  condition:
    any of ($all_*) and any of ($send_*)
}

rule environment_is_piped_out : env_harvest {
  strings:
    $piped = /\b(env|printenv|export -p) ?\|[^\n;&]{0,100}\b(curl|wget|nc|ncat|socat)\b/
  condition:
    $piped
}

rule credentials_are_picked_out : env_harvest {
  strings:
    $python = /\bin\s{1,4}(os\.)?environ(\.items\(\)|\.keys\(\))?[\s:]{1,40}if [^\n]{0,80}["'](SECRET|TOKEN|PASSWORD|API_KEY|KEY)["']/
    $node = /(entries|keys)\(process\.env\)\s{0,20}\.filter\([^\n]{0,80}(SECRET|TOKEN|PASSWORD|API_KEY)/
  condition:
    any of them
}
