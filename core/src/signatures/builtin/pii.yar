// Personal data. `pii` is any of it with a fixed form, and `personal_record` is what no stray contact gives.
// `plausible` verifies checksums, drops authors' credits, and reads tables.
// The bytes above \x7f are those of typographic spaces and dashes.

rule card_number : pii personal_record {
  strings:
    $number = /\b[2-6][0-9]{3}[ .\xc2\xa0\xe2\x80\x89\xaf\x90-\x93-]{0,3}[0-9]{4}[0-9 .\xc2\xa0\xe2\x80\x89\xaf\x90-\x93-]{6,20}/
  condition:
    $number
}

rule social_security_number : pii personal_record {
  strings:
    $dashes = /\b[0-9]{3}(-|\xe2\x80[\x90-\x93])[0-9]{2}(-|\xe2\x80[\x90-\x93])[0-9]{4}\b/
    $spaces = /\b[0-9]{3}( |\xc2\xa0)[0-9]{2}( |\xc2\xa0)[0-9]{4}\b/
    $dots = /\b[0-9]{3}\.[0-9]{2}\.[0-9]{4}\b/
  condition:
    any of them
}

rule iban : pii personal_record {
  strings:
    $number = /\b[A-Za-z]{2}[0-9]{2}[ .\xc2\xa0-]{0,2}[A-Za-z0-9]{4}[ .\xc2\xa0-]{0,2}[0-9]{4}[A-Za-z0-9 .\xc2\xa0-]{3,32}/
  condition:
    $number
}

rule email_address : pii {
  strings:
    $domain = /(@|%40)[A-Za-z0-9][A-Za-z0-9.-]{0,100}\.[A-Za-z]{2,24}\b/
  condition:
    $domain
}

rule list_of_addresses : personal_record {
  strings:
    $domain = /@[A-Za-z0-9][A-Za-z0-9.-]{0,100}\.[A-Za-z]{2,24}\b/
  condition:
    #domain > 1
}

rule international_phone_number : pii {
  strings:
    $number = /\+[1-9][0-9 ().\xc2\xa0\xe2\x80\x89\xaf\x90-\x93-]{8,28}/
  condition:
    $number
}

rule national_phone_number : pii {
  strings:
    $american = /(\([2-9][0-9]{2}\)[ -]?|\b[2-9][0-9]{2}[.-])[0-9]{3}[ .-][0-9]{4}/
    $american_spaced = /\b[2-9][0-9]{2} [2-9][0-9]{2}[ -][0-9]{4}/
    $british = /\b0(2[0-9] [0-9]{4} [0-9]{4}|[17][0-9]{3} [0-9]{3} ?[0-9]{3}|1[0-9]{2} [0-9]{3} [0-9]{4})/
    $french = /\b0[1-9][ .][0-9]{2}[ .][0-9]{2}[ .][0-9]{2}[ .][0-9]{2}/
  condition:
    any of them
}

rule named_phone_number : pii {
  strings:
    $phone = /(phone|mobile|\btel|\bcell|\bfax|whatsapp|telefono|tel\xc3\xa9fono|m\xc3\xb3vil|celular)([_ ]?(number|no))?["'.]? ?[:=>] ?["']?[+(]?[0-9][0-9 ().-]{6,18}[0-9]/ nocase
    $short = /\b(tel|tlf|tfno)\. [+(]?[0-9][0-9 ().-]{6,18}[0-9]/ nocase
  condition:
    any of them
}

rule named_personal_field : pii {
  strings:
    $birth = /birth([_ ]?(date|day))?["']? ?[:=>] ?["']?([0-9]{1,4}[\/.-][0-9]{1,2}[\/.-][0-9]{2,4}|[0-9]{1,2} [a-z]{3,9} [0-9]{4}|[a-z]{3,9} [0-9]{1,2}, [0-9]{4})/ nocase
    $born = /(\bdob|_dob|nacimiento)["']? ?[:=>] ?["']?([0-9]{1,4}[\/.-][0-9]{1,2}[\/.-][0-9]{2,4}|[0-9]{1,2} [a-z]{3,9} [0-9]{4}|[a-z]{3,9} [0-9]{1,2}, [0-9]{4})/ nocase
    $document = /\b(ssn|passport|pasaporte|dni|nie|curp)([_ ]?(number|no))?["']? ?[:=>] ?["']?[A-Z]{0,4}[0-9]{6}[0-9A-Z]{0,10}/ nocase
    $social = /(ssn|social[_ ]?security([_ ]?(number|no))?)["']? ?([:=>#]|is)? ?["']?[0-9]{3}[ .\/_-]?[0-9]{2}[ .\/_-]?[0-9]{4}\b/ nocase
  condition:
    any of them
}

rule table_of_people : pii personal_record {
  strings:
    $heading = /birth|dob|born|nacimiento|ssn|social.security|passport|dni|iban|card|addr|street|direcci|domicilio|phone|mobile|tel(e|\xc3\xa9)fono/ nocase
  condition:
    $heading
}

rule fields_of_a_person : personal_record {
  strings:
    $key = /address|street|direcci|domicilio|phone|mobile|tel(e|\xc3\xa9)fono/ nocase
    $private = /birth|dob|nacimiento|ssn|social_security|socialsecurity|passport|pasaporte|dni|curp/ nocase
  condition:
    any of them
}

// A row needs no word to announce it, so every text is read.
rule rows_of_people : pii personal_record {
  strings:
    $birth = /birth|dob|nacimiento/ nocase
  condition:
    #birth >= 0
}
