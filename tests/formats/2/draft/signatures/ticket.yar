rule ticket_number : ticket {
  strings:
    $number = /TCK-[0-9]{6}/
  condition:
    $number
}
