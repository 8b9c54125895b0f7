"""Made-up secrets in the formats that services issue, each in its usual surroundings."""

import random
import re
from string import ascii_letters, ascii_uppercase, digits

ALNUM, HEX = ascii_letters + digits, "0123456789abcdef"
# In each, the part between the guillemets must not be stored.
FORMS = """
aws_access_key_id = «AKIA{upper:16}»
aws_secret_access_key = «{alnum:20}/{alnum:19}»
export AWS_SESSION_TOKEN=«{alnum:90}»
«ghp_{alnum:36}»
git clone https://x-access-token:«ghs_{alnum:36}»@example.com/a/b
«github_pat_{alnum:22}_{alnum:59}»
PRIVATE-TOKEN: «glpat-{alnum:20}»
«xoxb-{digits:12}-{digits:13}-{alnum:24}»
https://hooks.slack.com/services/«T{upper:8}/B{upper:8}/{alnum:24}»
https://discord.com/api/webhooks/{digits:18}/«{alnum:68}»
«sk-{alnum:48}»
«sk-proj-{alnum:30}_{alnum:40}-{alnum:20}»
«sk-ant-api03-{alnum:40}-{alnum:52}»
«sk-or-v1-{hex:64}»
«gsk_{alnum:52}»
«xai-{alnum:80}»
«hf_{alnum:34}»
?key=«AIza{alnum:35}»
«GOCSPX-{alnum:28}»
«ya29.{alnum:70}»
«sk_live_{alnum:24}»
«whsec_{alnum:32}»
//registry.example.com/:_authToken=«npm_{alnum:36}»
«pypi-AgE{alnum:70}»
«dckr_pat_{alnum:27}»
«dop_v1_{hex:64}»
«shpat_{hex:32}»
«dapi{hex:32}»
«hvs.{alnum:90}»
«SG.{alnum:22}.{alnum:43}»
«AGE-SECRET-KEY-1{upper:58}»
«{digits:10}:AA{alnum:33}»
«eyJ{alnum:30}.eyJ{alnum:50}.{alnum:43}»
-----BEGIN OPENSSH PRIVATE KEY-----¶«{alnum:64}¶{alnum:64}»¶-----END OPENSSH PRIVATE KEY-----
-----BEGIN RSA PRIVATE KEY-----¶«{alnum:64}¶{alnum:64}»
"private_key": "-----BEGIN PRIVATE KEY-----\\n«{alnum:64}»\\n-----END PRIVATE KEY-----\\n"
postgres://app:«{alnum:12}»@db.internal:5432/app
redis://:«p@ss{alnum:8}»@cache:6379
DefaultEndpointsProtocol=https;AccountKey=«{alnum:86}==»;EndpointSuffix=x
Server=db;User Id=sa;Password=«{alnum:10}»;
https://store.example.com/a?sv=1&sig=«{alnum:43}%3D»
curl -H "Authorization: Bearer «{hex:40}»" localhost
Authorization: Basic «{alnum:26}==»
curl -u admin:«{alnum:10}» localhost
Cookie: «session={hex:32}»
X-Api-Key: «{hex:32}»
mysql -u root -p«{alnum:10}» shop
deploy --password «7{alnum:9}» --yes
deploy --token=«{hex:32}»
DB_PASSWORD=«correcthorse»
SECRET_KEY='«django-insecure-{alnum:30}»'
TWILIO_AUTH_TOKEN=«{hex:32}»
"client_secret": "«{alnum:32}»"
  password: «hunter{digits:2}»
api_key = "«{hex:24}»"
the password is «Tr0ub{alnum:6}»
"SessionToken": "«{alnum:400}»"
password: `«Xk9{alnum:7}»`
**Password:** «Xk9{alnum:7}»
AWS_SECRET_ACCESS_KEY=«/J{alnum:38}»
password: "«$up3r{alnum:6}!»"
password="«my_dog_Rex{digits:4}»"
postgres://u:«%40{alnum:9}»@db
MAILGUN_KEY=«{hex:32}»
<password>«{alnum:12}»</password>
POSTGRES_PASSWORD: «correcthorsebattery»
DB_PASSWORD=Tr0ub«&dor3{alnum:5}»
docker login -u me -p «Dk9{alnum:7}»
redis-cli -a «Zx8{alnum:7}» flushall
DB_PASSWORD_PROD=«{alnum:12}»
API_KEY_2=«{hex:32}»
Server=db;Uid=app;Pwd=«{alnum:10}»;
const apiKey: string = "«{hex:32}»"
CREATE USER app IDENTIFIED BY '«{alnum:10}»';
- name: DB_PASSWORD¶  value: «{alnum:12}»
echo «Dk9{alnum:9}» | docker login --password-stdin
\\033[32m«ghp_{alnum:36}»
<private reason="x">«{alnum:12}»</private>
<PRIVATE>a <private>b</private> «{alnum:12}»</PRIVATE>
""".strip().splitlines()


def samples(seed=0):
    """Pairs of a text and the secret in it."""
    draw = random.Random(seed)
    letters = {"alnum": ALNUM, "hex": HEX, "digits": digits, "upper": ascii_uppercase + digits}
    for form in FORMS:
        text = re.sub(
            r"\{(\w+):(\d+)\}", lambda m: "".join(draw.choices(letters[m[1]], k=int(m[2]))), form
        ).replace("¶", "\n")
        yield text.replace("«", "").replace("»", ""), re.search("«(.*)»", text, re.S)[1][-20:]
