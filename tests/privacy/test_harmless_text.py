"""Text that talks of logins and keys, but holds no secret, comes through unchanged."""

import base64
import random
import textwrap

import pytest

from mdmem.privacy.redaction import Redactor

COMMIT = "4f2a9c1d8e7b6a5f03c9e1b7d2a8f6c4e0b5d3a9"
TOPICS = (
    *("login", "the login page", "the password field", "password reset", "auth", "sudo"),
    *("the sign in form", "token refresh", "the credential helper", "the keystore", "encryption"),
    *("the admin account page", "API key rotation", "the session cookie", "the secret store"),
)
PRODUCTS = (
    *("Chrome120", "Safari17", "Windows11", "Firefox115", "Python312", "Ubuntu2204", "iPhone15"),
    *("Office2019", "Postgres16", "WindowsServer2022", "Android14", "Argon2id", "Log4jCore"),
    *("ChaCha20-Poly1305", "Keycloak24.0.1", "react@18", "v2.13.1", "1.4.0-rc2", "Win11Pro"),
)
SENTENCES = (
    "{topic} broke in {product} and {other}.",
    "{topic} works on {product}",
    "{topic} works on {product}!",
    "{topic} fails with {product}, but not with {other}.",
    "Does {topic} work in `{product}`?",
    "{product} breaks {topic}.",
    "Tested {topic} on {product} / {other}",
    "Moved {topic} from {product} to {other} ({commit}).",
    "- **{topic} on {product}**: fixed in {commit}",
    "**{topic} handling:** {product} needs a patch",
    "Fixed {topic} in {commit}",
    "Reverted `{commit}`, since {topic} hung under {product}.",
    "{commit} Fix {topic} for {product}",
    "| {topic} | broken | {product} |",
)


def test_sentences_about_logins_products_and_commits_are_unchanged():
    draw, redact = random.Random(0), Redactor(())
    changed = []
    for _ in range(3000):
        product, other = draw.sample(PRODUCTS, 2)
        commit = draw.randbytes(20).hex()[: draw.choice([7, 12, 40])]
        form, topic = draw.choice(SENTENCES), draw.choice(TOPICS)
        topic = draw.choice([topic, topic[0].upper() + topic[1:]])
        text = form.format(topic=topic, product=product, other=other, commit=commit)
        if redact(text) != text:
            changed.append(text)
    assert not changed, "\n".join(changed[:20])


@pytest.mark.parametrize(
    "text",
    [
        "**Password handling:** we hash it",
        "**Single-pass reading**: Parse once",
        "Two-pass x264enc is slower",
        "Forgot the password again?",
        "Password: **required**",
        "The password is SHA256-hashed.",
        "Auth: Keycloak24",
        f"Pinned auth to {COMMIT}",
        f"Fixed auth: {COMMIT}",
        f"gpg: using RSA key {COMMIT.upper()}",
        f"git config user.signingkey {COMMIT[:16].upper()}",
        f"Cache not found for input keys: Linux-node2-{COMMIT}",
        "- task: AzureStaticWebApp@0",
        '"google-site-verification=MBZ2S2fhnh2gHRxFniRrYW-O6mdyimJDRFj-fvblwtk"',
        "Token count: 27\n395eec3e-bf72-451f-9334-f1e4cc6307e9/360-0",
        "if not password:\n    return",
        "if password:\n    tries+=1",
        "password:\n  min8chars: true",
        "connect(password=pw,user2)",
        "PASSWORD=$PW;make2",
        "TOKEN=ghx_xxxxxxxxxxxx12 KEY=ab12-xxxx-xxxx-cd34",
        'password = "Use 8 or more letters"',
        "http://localhost:3000/users/bob@example.com/x",
    ],
)
def test_harmless_text_is_unchanged(text):
    assert Redactor(())(text) == text


@pytest.mark.parametrize("width", [64, 100_000])
def test_base64_that_spells_a_hint_by_chance_is_unchanged(width):
    blob = base64.b64encode(random.Random(0).randbytes(900)).decode()
    text = "\n".join(textwrap.wrap(f"{blob[:20]}Key{blob[20:500]}pdo{blob[500:]}", width))
    assert Redactor(())(text) == text
