"""Calls of mdmem's public library, with plain results. No other part of the simulator imports it.

As a script, it answers such calls line by line, so that another Python can run another release.
"""

import dataclasses
import json
import os
import sys
from unittest import mock

import mdmem


def call(env, name, args, options):
    """Return `{"result": ...}` or `{"error": ...}`."""
    if name == "can":
        return {"result": hasattr(mdmem.Vault, *args)}
    if name == "purge":
        options = options | {"confirm": lambda preview: True}
    team = options.pop("of_team", None)
    try:
        with mock.patch.dict(os.environ, env), mdmem.open_vault(env["MDMEM_VAULT"]) as vault:
            result = getattr(vault.of_team(team) if team else vault, name)(*args, **options)
    except mdmem.MdmemError as error:
        return {"error": str(error)}
    return {"result": json.loads(json.dumps(result, default=dataclasses.asdict))}


if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps(call(*json.loads(line))), flush=True)
