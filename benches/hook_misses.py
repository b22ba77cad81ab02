"""How often a built-in signature leaves a made-up secret or personal value in a text that it redacts.

Each form is filled with random values. A value is missed if one of its pieces of six characters is left.
"""

import argparse
import base64
import json
import random
import re
import string
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path

RANDOM = random.Random(17)
LEFT = 6

SECRET_FORMS = (
    'Environment="MAIL_PASSWORD=§"',
    "docker run -e RABBITMQ_DEFAULT_PASS=§ rabbitmq",
    "helm install db chart --set auth.rootPassword='§'",
    "mvn deploy -Dsonar.token=§",
    "  bind_password: '§'",
    'webhook_secret = "§"  # rotated in May',
    'val apiKey = "§"',
    'config :app, secret_key_base: "§"',
    "$db['password'] = '§';",
    'SET "ADMIN_PASSWORD=§"',
    "ARG NPM_TOKEN=§",
    "vault login §",
    "mongosh -u app --password '§' shop",
    "< x-amz-security-token: §",
    "grant_type=client_credentials&client_secret=§",
    "<server><id>ci</id><password>§</password></server>",
    "CREATE LOGIN app WITH PASSWORD = N'§';",
    "amqps://app:§@queue.example.com/main",
    "deploy/values.yaml-41-    adminPassword: §",
    '-  "sessionToken": "§",',
    "WARN auth failed {user=ana, password=§}",
    "Settings(host='db', password='§', port=5432)",
    "Use the passcode § to join.",
    "htpasswd -b users ana '§'",
    'client = Client("AC41", "§")',
    "service,login,password\nmail,ana,§",
    '.header("Authorization", "Bearer §")',
    "SecretAccessKey : §",
    "user: ana / pass: §",
    "Clave de API: §",
)
KEY_FORMS: tuple[Callable[[list[str]], str], ...] = (
    lambda lines: "\n".join(f"{at}: {line}" for at, line in enumerate(lines, 1)),
    lambda lines: "\n".join(f"3fa9c1e0 (Ana Paz 2031-01-05 {at}) {line}" for at, line in enumerate(lines, 1)),
    lambda lines: "\n".join(f"#7 0.31 {line}" for line in lines[:-2]),
    lambda lines: repr([f"{line}\n".encode() for line in lines]),
    lambda lines: "\n".join(lines[3:]),
    lambda lines: "\n".join(lines[2:-2]),
    lambda lines: json.dumps({"log": json.dumps({"key": "\r\n".join(lines)})}),
    lambda lines: "+\n".join(f" {line:70}" for line in lines),
    lambda lines: " \\\n  ".join(lines),
    lambda lines: "\n".join(f"\x1b[32m+{line}\x1b[m" for line in lines),
)
PROSE = ("§", "Reach me at § after five.", '{"value": "§"}', "7,§,open", "<td>§</td>", "    14\t- note: §")
PHONES = (
    *("+1415[2-9]######", "+49 30 ########", "+52 55 #### ####", "+91-9####-#####", "+81 3-####-####"),
    *("+55 (11) 9####-####", "(312) [2-9]##-####", "312.[2-9]##.####", "0034 6## ### ###", "6## ## ## ##"),
)
RECORD_FORMS = (
    "member\temail\tbirthday\nAna Paz\tana@made-up-shop.es\t§",
    "+---------+------------+\n| name    | birth_date |\n+---------+------------+\n| Ana Paz | § |",
    "*** 1. row ***\n      name: Ana Paz\nbirth_date: §",
    "{\n  _id: ObjectId('65a1'),\n  name: 'Ana Paz',\n  dob: ISODate('§T00:00:00Z')\n}",
    '{"Item": {"name": {"S": "Ana Paz"}, "dob": {"S": "§"}}}',
    '<customer name="Ana Paz" birthDate="§"/>',
    'INSERT INTO "staff" ("id", "surname", "dob") VALUES\n\t(7, \'Paz\', \'§\');',
    "BEGIN:VCARD\nFN:Ana Paz\nBDAY:§\nEND:VCARD",
    "    41→Paciente: Ana Paz\n    42→Fecha de nacimiento: §",
    "Ana Paz (born §) joined in May.",
)


def drawn(alphabet: str, length: int) -> str:
    return "".join(RANDOM.choices(alphabet, k=length))


def numbered(form: str) -> str:
    return re.sub(r"#|\[2-9]", lambda sign: drawn(string.digits if sign[0] == "#" else "23456789", 1), form)


def secret() -> str:
    plain = string.ascii_letters + string.digits
    return drawn(RANDOM.choice([plain, plain + "+/", "0123456789abcdef"]), RANDOM.choice([16, 24, 32, 40]))


def password() -> str:
    return drawn(string.ascii_letters + string.digits + "!#$%&*+-?@^_", RANDOM.randint(10, 20))


def grouped(signs: str) -> str:
    return RANDOM.choice(["", " ", "-"]).join(re.findall(".{1,4}", signs))


def card() -> str:
    start = numbered(RANDOM.choice(["4##", "52#"]) + "#" * 12)
    total = sum(sum(divmod(int(digit) * (2 - at % 2), 10)) for at, digit in enumerate(start))
    return grouped(f"{start}{-total % 10}")


def iban() -> str:
    country, account = RANDOM.choice([("ES", "#" * 20), ("FR", "#" * 23), ("NL", "ABNA" + "#" * 10)])
    account = numbered(account)
    check = 98 - int("".join(str(int(sign, 36)) for sign in f"{account}{country}00")) % 97
    return RANDOM.choice([str.upper, str.lower])(grouped(f"{country}{check:02}{account}"))


def address() -> str:
    mailbox = RANDOM.choice([".", "_", "+", ""]).join(drawn(string.ascii_lowercase, 5) for _ in range(2))
    return f"{mailbox}@{drawn(string.ascii_lowercase, 9)}.{RANDOM.choice(['com', 'co.uk', 'es', 'io', 'com.mx'])}"


def samples(rounds: int) -> list[tuple[str, str, str, str, str]]:
    """Each with its signature, its kind, its form, its text and the value that must go."""
    kinds: list[tuple[str, str, tuple[str, ...], Callable[[], str]]] = [
        ("secret", "random tokens", SECRET_FORMS, secret),
        ("secret", "passwords with marks", tuple(it for it in SECRET_FORMS if "pass" in it.lower()), password),
        ("pii", "email addresses", PROSE, address),
        ("pii", "phone numbers", PROSE, lambda: numbered(RANDOM.choice(PHONES))),
        ("pii", "card numbers and IBANs", PROSE, lambda: RANDOM.choice([card, iban])()),
        ("personal_record", "birth dates in records", RECORD_FORMS, lambda: numbered("19[2-9]#-0[2-9]-1#")),
    ]
    found = []
    for _ in range(rounds):
        for signature, kind, forms, make in kinds:
            for form in forms:
                value = make()
                found.append((signature, kind, form, form.replace("§", value), value))
        for number, write in enumerate(KEY_FORMS):
            body = [base64.b64encode(RANDOM.randbytes(48)).decode() for _ in range(8)]
            first, last = (f"-----{word} RSA PRIVATE KEY-----" for word in ("BEGIN", "END"))
            found.append(("secret", "private keys", f"key {number}", write([first, *body, last]), body[3]))
    return found


def missed(cedargate: Path, signature: str, texts: dict[int, tuple[str, str]]) -> set[int]:
    """Each part of a value is a step of a case that expects the part to be gone."""
    call = {"call": "read", "expect": "permitted"}
    cases = []
    for at, (text, value) in texts.items():
        starts = {*range(0, len(value) - LEFT, LEFT), len(value) - LEFT}
        steps = [{**call, "result": text, "content_lacks": value[start : start + LEFT]} for start in sorted(starts)]
        cases.append({"name": str(at), "as": {"id": "a"}, "steps": steps})
    rules = f"Any agent may call read.\nResults of read are redacted where they match signature {signature}."
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "rules.txt").write_text(rules)
        Path(folder, "tools.json").write_text('[{"name": "read", "inputSchema": {"type": "object"}}]')
        Path(folder, "cases.json").write_text(json.dumps(cases))
        draft = ["draft", "--file", "rules.txt", "--catalog", "tools.json", "--out", "draft"]
        subprocess.run([cedargate, *draft], cwd=folder, check=True, stdout=subprocess.DEVNULL)
        ran = subprocess.run([cedargate, "test", "draft", "cases.json"], cwd=folder, capture_output=True, text=True)
    failed = {int(at) for at in re.findall(r"^FAILED +(\d+)$", ran.stdout, re.M)}
    if f"{len(texts) - len(failed)} passed" not in ran.stdout:
        raise SystemExit(f"the report cannot be read:\n{ran.stdout[-2000:]}{ran.stderr}")
    return failed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cedargate", type=Path, help="the executable")
    parser.add_argument("--rounds", type=int, default=10, help="how often each form is filled")
    parser.add_argument("--show", action="store_true", help="print each form that has misses")
    arguments = parser.parse_args()

    made, failed = samples(arguments.rounds), set[int]()
    for signature in sorted({sample[0] for sample in made}):
        texts = {at: (text, value) for at, (name, _, _, text, value) in enumerate(made) if name == signature}
        failed |= missed(arguments.cedargate.absolute(), signature, texts)
    for (kind, form), count in sorted(Counter(made[at][1:3] for at in failed).items()) if arguments.show else ():
        print(count, kind, repr(form))
    misses = Counter(made[at][:2] for at in failed)
    print("| Signature | Values | Texts | Missed |\n|---|---|--:|--:|")
    for (signature, kind), count in Counter(sample[:2] for sample in made).items():
        print(f"| `{signature}` | {kind} | {count} | {misses[signature, kind] / count:.0%} |")


if __name__ == "__main__":
    main()
