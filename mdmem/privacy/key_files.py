"""Files that hold keys, known by their names. Sync does not commit them, nor agents ingest them."""

from mdmem.files.patterns import matcher

KEY_FILES = tuple(
    """
    .git .ssh .aws .azure .gnupg .kube .docker .config
    .env .env.* *.env .envrc .netrc _netrc .npmrc .pypirc .pgpass .htpasswd .git-credentials
    .*_history *.pem *.key *.p12 *.pfx *.jks *.keystore *.kdbx *.ppk
    *.tfstate *.tfstate.* *.tfvars *.secret *.secrets
    id_rsa id_dsa id_ecdsa id_ed25519 id_rsa* id_dsa* id_ecdsa* id_ed25519*
    credentials credentials.* .credentials.* secrets secrets.*
    auth.json service-account*.json kubeconfig
    **/.obsidian*/plugins/*/data.json
    """.split()
)
"""Patterns as in `.gitignore`. Obsidian's plugins keep their API keys in `data.json`."""


def is_key_file(path: str) -> bool:
    return matcher(KEY_FILES)(path)
