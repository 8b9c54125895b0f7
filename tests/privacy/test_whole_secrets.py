"""A secret goes whole, and what stands around it stays."""

import re

import pytest

from mdmem.privacy.redaction import REDACTED, Redactor

HEX = "4f2a9c1d8e7b6a5f03c9e1b7d2a8f6c4e0b5d3a9"


@pytest.mark.parametrize(
    "marked",
    [
        "DB_PASSWORD=«Xy7;k9#Lm2»",
        "DB_PASSWORD=«abc,def123xyz»",
        "DB_PASSWORD=«Ab;Cd=9x!»",
        "HOST=db\r\nexport DB_PASSWORD=«Xy7k9,q:Lm2»\r\nUSER=bob",
        "DB_PASSWORD=«hunter2x9»;DB_USER=bob",
        "DB_PASSWORD=«Xy7k9;Lm2» DB_USER=bob",
        "DB_PASSWORD=«a<b'c9\\Lm2»",
        "  password: «abc,def123xyz»",
        "deploy --password=«Xy7;k9#Lm2» --yes",
        "Server=db;Password=«ab,c123xyz»;User Id=sa",
        "--set DB_PASSWORD=«hunter2x9»,DB_USER=bob",
        "DB_PASSWORD=«hunter2x9»; make",
        "DB_PASSWORD=«9pass1pass2pass3pass+pw+pw+pw+pw+x»",
        pytest.param(f"TOKEN=«{HEX * 80}» more", id="a very long token"),
        "password:\n  «hunter2x9»\nuser: bob",
        "password: |\r\n  «hunter2x9»\r\n",
        '"password":\n\t"«hunter2x9»",',
        "TOKEN=«a8f3xXxXj9d8s7f6g5h1k2l3»",
        "TOKEN=«a8f3xxxxj9d8s7f6g5h1k2l3»",
        "TOKEN=«xXxa8f3j9d8s7f6g5h1k2l3»",
        "postgres://bob:«p@ss/w0rd»@db.example.com/x",
        "postgres://bob.b:«a/b:c@d9»@10.0.0.1",
        "postgres://bob:«p@ss/w0rd»@db/x",
        "https://bob:«hunter22»@git.host.io/a/b@v1.2/c",
        'password = "«Xk29 fj!q0z \\" more»"',
        'password = "«Xk29\\"fjq0z»", user = "bob"',
        "password = '«Xk29\\'fjq0z»'",
        "password: '«Xk29''fjq0z»'",
        '{\\"password\\": \\"«Xk29\\\\\\"fjq0z»\\"}',
        f"https://a.io/?token=«{HEX}»&timestamp=1659238077937",
        "the wifi password changed, it's «Bicycle58» now",
        "use «Summer2024» as the password",
        "log in as bob with «Summer2024»",
        "login with ops / «Summer2024»",
        "my login is bob and «Summer2024»",
        "sudo password -> «Summer2024»",
        "the password is «Welcome!»",
        f"wandb login «{HEX}»",
        "password:\n  «hunter2x9» # prod",
        "| User | Password |\n|---|---|\n| bob | «Summer2024» |",
        "user,password\nbob,«Summer2024»",
        "echo 'bob:«Summer|2024»' | chpasswd",
        "数据库密码是«Summer2024»",
        f"I made a token for you, it's «{HEX}»",
        f"try this token instead\n«{HEX}»",
    ],
)
def test_exactly_the_secret_is_removed(marked):
    text = re.sub("[«»]", "", marked)
    assert Redactor(())(text) == re.sub("«.*»", REDACTED, marked)
