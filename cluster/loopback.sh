#!/usr/bin/env bash
# Runs a command beside a one-node Slurm cluster and an MLflow server on PostgreSQL.
#
#   sudo env PATH="$PATH" cluster/loopback.sh pocketline -m hydra/launcher=submitit_slurm seed=0,1
#
# All of it lives in namespaces of its own, with loopback as the only network, and ends with the
# command. It needs root and Debian's slurmctld, slurmd, slurm-client, munge, postgresql, iproute2.
set -euo pipefail

if [ "${1:-}" != --inside ]; then
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  unshare --net --uts --pid --mount-proc --fork --kill-child "$0" --inside "$scratch" "$@"
  exit
fi
dir=$2
shift 2
chmod 755 "$dir"

await() {
  for _ in $(seq 300); do
    "$@" >/dev/null 2>&1 && return
    sleep 0.2
  done
  echo "Gave up waiting for: $*" >&2
  tail -n 20 "$dir"/*.log >&2
  exit 1
}

hostname localhost
ip link set lo up
ip address add 127.0.0.2/8 dev lo  # with 127.0.0.1 alone, Slurm's address look-ups fail

postgres=$(ls -d /usr/lib/postgresql/*/bin | tail -n 1)
install -d -o postgres "$dir/pg"
(
  cd "$dir/pg"
  runuser -u postgres -- "$postgres/initdb" --auth trust --no-sync data
  runuser -u postgres -- "$postgres/pg_ctl" -D data -o "-h 127.0.0.1 -k $dir/pg" -w start
) >"$dir/postgres.log" 2>&1

export MLFLOW_DISABLE_TELEMETRY=true MLFLOW_MODEL_CATALOG_URI=""
MLFLOW_SERVER_ENABLE_JOB_EXECUTION=false mlflow server --workers 1 --port 5000 \
  --backend-store-uri postgresql+psycopg2://postgres@127.0.0.1/postgres \
  --artifacts-destination "$dir/artifacts" >"$dir/mlflow.log" 2>&1 &
export MLFLOW_TRACKING_URI=http://127.0.0.1:5000

mungekey --create --keyfile "$dir/munge.key"
munged --foreground --force --key-file "$dir/munge.key" --socket "$dir/munge" \
  --pid-file "$dir/munge.pid" --seed-file "$dir/munge.seed" >"$dir/munge.log" 2>&1 &
await test -S "$dir/munge"

export SLURM_CONF=$dir/slurm.conf
mkdir "$dir/state" "$dir/spool"
cat >"$SLURM_CONF" <<CONF
ClusterName=loopback
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$dir/munge
StateSaveLocation=$dir/state
SlurmdSpoolDir=$dir/spool
SlurmctldPidFile=$dir/slurmctld.pid
SlurmdPidFile=$dir/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2
PartitionName=main Nodes=localhost Default=YES State=UP
CONF
slurmctld -D >"$dir/slurmctld.log" 2>&1 &
slurmd -D >"$dir/slurmd.log" 2>&1 &

await sh -c 'sinfo --noheader --format %t | grep -qx idle'
await python -c "import urllib.request; urllib.request.urlopen('$MLFLOW_TRACKING_URI/health')"
"$@"
