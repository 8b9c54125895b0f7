"""Which files an agent may have mdmem read or write."""

import os
from pathlib import Path

from mdmem.base.errors import MdmemError
from mdmem.base.patterns import matcher
from mdmem.base.workplace import Workplace
from mdmem.memory.context import Context

_SECRET_FILES = """
.env .env.* *.env .envrc .git .ssh .aws .azure .gnupg .kube .docker .config .netrc _netrc .npmrc
.pypirc .pgpass .htpasswd .git-credentials *_history *.pem *.key *.p12 *.pfx *.jks *.keystore
*.kdbx *.ppk *.tfstate *.tfstate.* *.tfvars id_rsa* id_dsa* id_ecdsa* id_ed25519*
credentials credentials.* .credentials.* secrets secrets.* *.secret *.secrets
auth.json service-account*.json kubeconfig
"""


def is_secret_file(path: str) -> bool:
    return matcher(tuple(_SECRET_FILES.split()))(path)


def _folders(context: Context) -> list[Path]:
    """Naming a folder as `project` opens it only if it has a project already."""
    scope, own = context.scope, Workplace(context.place, context.caller.cwd)
    roots = [own.root, scope.work.root if scope.project else None]
    allowed = (Path(each).expanduser() for each in context.settings.agents_folders)
    return [folder.resolve() for folder in (*roots, *allowed) if folder and folder.is_absolute()]


def located(context: Context, name: str) -> Path:
    """`name` from the caller's folder, with links resolved. It need not exist."""
    given = Path(context.scope.work.folder or ".", os.path.expanduser(name.replace("\0", "")))
    path = Path(os.path.realpath(given))
    if not context.agent:
        return path
    home = context.place.home
    folder = next((each for each in _folders(context) if path.is_relative_to(each)), None)
    if not folder:
        hint = "the user can allow a folder with `mdmem config set agents.folders PATH --add`"
        raise MdmemError("forbidden", f"{name} is outside this project", hint)
    # Vaults have their own rules on who sees what.
    guarded = (home.state.resolve(), home.config_file.parent.resolve())
    in_vault = any(
        each == context.place.root or home.folder_of(each).is_dir()
        for each in (path, *path.parents)
    )
    if (
        is_secret_file(path.relative_to(folder).as_posix())
        or is_secret_file(given.name)
        or in_vault
        or any(map(path.is_relative_to, guarded))
    ):
        raise MdmemError("forbidden", f"{name} may hold secrets", "agents may not use it")
    return path


def readable(context: Context, name: str) -> Path:
    path = located(context, name)
    if not path.is_file() and not path.is_dir():
        raise MdmemError("not_found", f"there is no file or folder {name}", "check the path")
    return path
