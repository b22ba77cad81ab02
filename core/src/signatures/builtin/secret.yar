// Credentials. `plausible` drops placeholders, and narrows or widens each match to the secret itself.
// A long run has no upper bound: the scanner stops at 4 KB, and a bound is compiled one step at a time.

rule provider_token : secret {
  strings:
    $aws = /\b(AKIA|ASIA)[A-Z0-9]{16}\b/
    $github = /\bgh[pousr]_[A-Za-z0-9]{36}/
    $github_fine = /\bgithub_pat_[A-Za-z0-9_]{40}/
    $gitlab = /\bglpat-[A-Za-z0-9_-]{20}/
    $slack = /\bxox[abeprs]-[0-9]{8,14}-[A-Za-z0-9-]{10}/
    $slack_hook = /hooks\.slack\.com\/services\/T[A-Z0-9]{8,12}\/B[A-Z0-9]{8,12}\/[A-Za-z0-9]{20}/
    $stripe = /\b[rs]k_live_[A-Za-z0-9]{20}/
    $model = /\bsk-(ant|proj|svcacct|admin|or)-[A-Za-z0-9_-]{24}/
    $model_plain = /\bsk-[A-Za-z0-9]{32}/
    $google = /\bAIza[A-Za-z0-9_-]{35}/
    $npm = /\bnpm_[A-Za-z0-9]{36}/
    $pypi = /\bpypi-AgE[A-Za-z0-9_-]{40}/
    $hugging_face = /\bhf_[A-Za-z0-9]{34}\b/
    $sendgrid = /\bSG\.[A-Za-z0-9_-]{22}\.[A-Za-z0-9_-]{43}/
    $stripe_hook = /\bwhsec_[A-Za-z0-9]{32}/
    $google_oauth = /\b(GOCSPX-|ya29\.)[A-Za-z0-9_-]{28}/
    $digital_ocean = /\bdo[opr]_v1_[a-f0-9]{64}/
    $shopify = /\bshp(at|ca|pa|ss)_[a-f0-9]{32}/
    $vault = /\bhvs\.[A-Za-z0-9_-]{24}/
    $age = /AGE-SECRET-KEY-1[A-Z0-9]{58}/
    // The first line of a private key in Base64, as Kubernetes keeps it.
    $encoded_key = /LS0tLS1CRUdJTiB(QUklWQVRFIEtFWS|SU0EgUFJJVkFURSBLRVk|FQyBQUklWQVRFIEtFWS|PUEVOU1NIIFBSSVZBVEUgS0VZ)[A-Za-z0-9+\/]{40}/
    $web_token = /\beyJ[A-Za-z0-9_-]{10,500}\.eyJ[A-Za-z0-9_-]{10,}\.[A-Za-z0-9_-]{16}/
  condition:
    any of them
}

rule private_key : secret {
  strings:
    $line = /----( BEGIN|BEGIN| END|END)[A-Z0-9 %+]{1,24}PRIVATE( |%20|\+)KEY( BLOCK)? ?----/
  condition:
    $line
}

// These start the encodings of private keys alone, and of no certificate or public key.
rule key_without_heading : secret {
  strings:
    $rsa = /MI[A-Za-z0-9+\/]{4}IBAAK[BC][A-Za-z0-9+\/]{40}/
    $rsa_wrapped = /MI[A-Za-z0-9+\/]{4}IBADANBgkqhkiG9w0BAQEFAAS[A-Za-z0-9+\/]{28}/
    $curve = /(MHcCAQEEI|MHQCAQEEI|MIGkAgEBB|MIHcAgEBB)[A-Za-z0-9+\/]{40}/
    $curve_wrapped = /MI[A-Za-z0-9+\/]{2}AgEAMB[MA]GByqGSM49AgE[A-Za-z0-9+\/]{30}/
    $edwards = /MC4CAQAwBQYDK2V[uw]BCIEI[A-Za-z0-9+\/]{40}/
    $openssh = /b3BlbnNzaC1rZXktdjEAAAAA[A-Za-z0-9+\/]{40}/
  condition:
    any of them
}

rule putty_key : secret {
  strings:
    $heading = /Private-Lines: [0-9]{1,3}/
  condition:
    $heading
}

// These are parts of names. The whole name says whether it is a secret's.
rule named_secret : secret {
  strings:
    $word = /pass|pwd|_pw|secret|token|auth|bearer|cookie|credential|bindpw|rootpw|psk|contrase(n|\xc3\xb1)a/ nocase
    $key = /[a-z_.-]key/ nocase
    $spaced_key = /(api|access|secret|private|license) key/ nocase
  condition:
    any of them
}

rule password_in_command : secret {
  strings:
    $curl = /curl ([^\n]{0,120} )?(-u ?|--user[ =])["']?[A-Za-z0-9_.@-]{0,40}:/
    $mysql = /(mysql|mariadb)[^\n]{0,100} -p/
    $sshpass = /sshpass -p ?/
    $sql = "identified by " nocase
    $redis = /redis-cli[^\n]{0,100} -a /
    $login = / login [^\n]{0,160}-p /
    $vault = "vault login "
    $htpasswd = /htpasswd -[a-zA-Z]{0,4}b[a-zA-Z]{0,4} [^\s]{1,100} [^\s]{1,60} /
    $github = /gh secret set [^\n]{0,100} --body[ =]/
    $powershell = /ConvertTo-SecureString (-String )?/
    $pgpass = /:(5432|6432|5433):[A-Za-z0-9_*-]{1,63}:[A-Za-z0-9_.@*-]{1,63}:/
    $pair = /auth ?= ?\(["'][^"'\n]{1,80}["'], ?/
    $call = /(BasicAuth|\.login|NetworkCredential)\(["'][^"'\n]{1,80}["'], ?/
  condition:
    any of them
}

rule password_for_input : secret {
  strings:
    $user = /\| ?(sudo )?chpasswd/
    $sudo = /\| ?sudo -S/
    $login = /\|[a-z ]{1,30}login [^\n|]{0,120}-password-stdin/
  condition:
    any of them
}

rule password_in_url : secret {
  strings:
    $url = /:\/\/[A-Za-z0-9_.%+@-]{0,64}:[^\s\/"'<>]{6,128}@/
  condition:
    $url
}
