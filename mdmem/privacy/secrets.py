"""Finding secrets: by their format, their name, their place in a command, or the talk around."""

import re

from mdmem.privacy import values
from mdmem.privacy.assignments import VALUE, find_assigned
from mdmem.privacy.names import HINTS
from mdmem.privacy.nearby import find_nearby, find_unnamed
from mdmem.privacy.tokens import Rule, Secret, find_tokens, matches

_COLOUR = r"(?:\x1b|\\(?:x1[bB]|u001[bB]|033|e))\[[\d;]{0,20}m"
_ARGUMENTS = r"[^\n|;]{0,200}?"
_LITERAL = r"""["']([^"'\s]{4,200}|[a-z]{3,12}(?: [a-z]{3,12}){3,5})["']"""
_ONE_ARGUMENT = r"[^,()\n]{1,100}, *"
_HOST = r"(?:[\w-]{1,60}+(?:\.[a-z\d][\w.-]{1,200}+|\.\d[\d.]*+|:\d++)|localhost)(?![^\s/:?,'\"`)])"


def _option(programs: str, option: str) -> Rule:
    """Return the rule for an option that gives these programs a password."""
    names = programs.split(", ")
    command = rf"(?<![\w/.-])(?:{'|'.join(names)})\b(?!/)"
    hints = tuple(name.split()[0] for name in names)
    return Rule("password", hints, rf"{command}{_ARGUMENTS}[\s\"']{option}{VALUE}")


_IN_PLACE = (
    Rule("password", ("://",), r"://[^\s/:@]{0,100}+:([^\s/]{1,200})@[\w\[]"),
    # A password may hold `/` and `@`, so it runs on to what looks like the host.
    Rule(
        "password",
        ("://",),
        rf"://[\w.%+-]{{0,60}}+:(?!\d+/)((?:(?!://|@{_HOST})[^\s'\"]){{1,100}})(?<!/)"
        rf"@(?:{_HOST}|[\w-]{{1,60}}+/\w)",
    ),
    Rule(
        "password",
        ("pwd={", "password={"),
        r"(?i);\s?(?:pwd|password)=\{(\w*+[^\w{}\n][^{}\n]{0,200})\}",
    ),
    Rule("password", ("assword",), r"""assword[^\n]{0,20}\s{1,20}send (?:-- )?"([^"\\\n]+)"""),
    Rule("password", ("@tcp(",), r"\w:([^\s:]{1,200})@tcp\("),
    Rule("password", ("sqlplus", "jdbc:oracle"), r"(?:sqlplus |thin:)\w+/([^\s@]{1,200})@"),
    Rule("password", (":5432:",), r"(?m):5432:[\w*-]+:[\w-]+:(\S{1,200}+)$"),
    Rule("password", ("curl",), r"""\s(?:-u|--user)[ =]["']?[^\s:]{1,100}:([^\s"']+)"""),
    Rule("password", ("identified",), rf"(?i:identified (?:with \w+ )?by) (?=['\"]){VALUE}"),
    Rule("password", ("identified",), rf"IDENTIFIED BY (?!PASSWORD|RANDOM){VALUE}"),
    Rule("password", ("securestring",), rf"ConvertTo-SecureString (?:-String )?{_LITERAL}"),
    Rule("password", ("pass:",), r"""\s-pass\w* ["']?pass:([^\s"']+)"""),
    Rule(
        "password",
        ("chpasswd",),
        r"""(?<![^\s"'])[^\s"':]{1,100}+:([^\s"']{4,200})["']? *+\| *(?:sudo )?chpasswd""",
    ),
    Rule(
        "password",
        ("stdin", "sudo -s", "--with-token"),
        rf"(?:echo|printf)(?: -n| '%s')? {VALUE} *\|{_ARGUMENTS}(?:-stdin|sudo -S|--with-token)",
    ),
    Rule("password", ("htpasswd",), rf"htpasswd -\w*b\w* (?:\S+ ){{1,2}}{VALUE}(?m:$)"),
    Rule("password", ("smbclient",), r"""-U ["']?[^\s%]{1,100}%([^\s"']+)"""),
    _option("mysql, mysqldump, mysqladmin, mariadb, 7z, unrar", "-p"),
    _option("sshpass, mongo, mongosh, mongodump, mongorestore, cqlsh, cypher-shell", "-p +"),
    _option("docker login, podman login, az login, oc login, cf login, registry login", "-p +"),
    Rule("password", ("snmp-server",), r"snmp-server community (?!public|private)(\S+)"),
    Rule("password", ("net use",), r"(?i)net use [^\n]{0,200}?/user:\S+ ([^\s/*]\S*)"),
    Rule(
        "password",
        (".fill(", ".type(", "send_keys(", "sendkeys("),
        rf"(?i)password[^\n]{{0,30}}?\.(?:fill|type|send_?keys)\({_LITERAL}",
    ),
    Rule(
        "secret",
        ("mnemonic", "seed", "recovery"),
        r"(?i:mnemonic|(?:seed|recovery)[ _]?phrase)\W{1,6}((?:[a-z]{3,8} ){11,23}[a-z]{3,8})\b",
    ),
    _option("signtool", "/p +"),
    _option("redis-cli", "-a +"),
    _option("sqlcmd, bcp, zip, unzip, mosquitto_pub, mosquitto_sub, ipmitool", "-P +"),
    _option("ldapsearch, ldapadd, ldapmodify, ldapwhoami", "-w +"),
    _option("openssl enc, nuget push", "-k +"),
    _option("secret set", "(?:--body|-b|--value) +"),
    Rule(
        "password",
        ("auth", "login(", "credential", "getconnection(", "certificate2(", "wifi.begin("),
        rf"(?:(?<![a-z])auth(?: ?= ?)?|Auth|Authentication\w{0, 30}+|\.login|[Cc]redentials?"
        rf"|Certificate2|WiFi\.begin)\({_ONE_ARGUMENT}{_LITERAL}\)"
        rf"|getConnection\((?:{_ONE_ARGUMENT}){{2}}{_LITERAL}",
    ),
    Rule(
        "secret",
        ("jwt.", "hmac"),
        r"(?:jwt\.(?:sign|verify|encode|decode)\((?:\{[^\n]{0,200}?\}|[\w.]+), *"
        r"""|createHmac\([^\s,]{1,60}+, *|hmac\.new\(b?)["']([^"'\s]{8,200})["']""",
    ),
    Rule("token", ("bearer",), r"(?i)\bbearer +(?=[a-z._-]{0,40}\d)([\w.~+/=-]{12,})"),
    Rule(
        "token",
        ("authorization",),
        r"""(?i)authorization["':=, \]]+[a-z-]{3,12} +"""
        r"""(?=[a-z]{0,40}(?-i:[\dA-Z=]))([\w+/=.:-]{12,})""",
    ),
    Rule("secret", ("fernet(",), rf"Fernet\(b?{_LITERAL}"),
    Rule("cookie", ("cookie:",), r"""(?i)cookie: *([\w.-]{1,60}=[^\n"']{16,})"""),
    Rule("signature", ("sig=", "signature="), r"(?i)[?&][\w-]{0,8}sig(?:nature)?=([\w%+/=]{24,})"),
)


def find_secrets(text: str) -> list[Secret]:
    """Return the secrets in `text`, in order. They may overlap."""
    found = find_tokens(text)
    if "[" in text and ("\x1b" in text or "\\" in text):
        text = re.sub(_COLOUR, lambda colour: " " * len(colour[0]), text)
    lowered = text.lower()
    for rule in _IN_PLACE:
        for secret in matches(rule, text, lowered):
            value = text[secret.start : secret.end]
            if not values.is_stand_in(value) and not values.names_something(value):
                found.append(secret)
    if any(hint in lowered for hint in HINTS):
        found += find_assigned(text, lowered)
    if any(digit in text for digit in "0123456789"):
        found += [*find_nearby(text, lowered), *find_unnamed(text)]
    return sorted(found)
