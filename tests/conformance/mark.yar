rule marked : mark {
  strings:
    $word = "SECRET"
  condition:
    $word
}
