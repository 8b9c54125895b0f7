#!/bin/bash
# Join the vault, then run the daemon and the server until either ends. With --check, ask both.
set -eu

if [[ ${1-} == --check ]]; then
    exec python - <<'PYTHON'
import http.client, json, subprocess, sys

server = http.client.HTTPConnection("127.0.0.1", 6336, timeout=5)
server.request("GET", "/health")
status = json.loads(subprocess.check_output(["mdmem", "status", "--json"]))
print(status["sync"]["summary"])
sys.exit(0 if server.getresponse().status == 200 and status["daemon"]["running"] else 1)
PYTHON
fi

# Once it has the notes, a remote that is away must not keep it from serving them.
MDMEM_DAEMON=0 mdmem init "$MDMEM_VAULT" ${MDMEM_REMOTE:+--remote "$MDMEM_REMOTE"} ||
    [[ -f $MDMEM_VAULT/.mdmem/config.toml ]]

stop() {
    trap '' TERM INT
    kill $(jobs -p) 2>/dev/null || true
    wait # The daemon syncs once more before it leaves.
}
trap 'stop; exit 0' TERM INT

mdmem watch &
mdmem serve --host 0.0.0.0 &
wait -n || true
stop
exit 1
