rule marked : mark {
  strings:
    $word = "SECRET"
  condition:
    $word
}

rule planted : canary {
  strings:
    $token = /Canary[0-9a-f]{24}/
  condition:
    $token
}
