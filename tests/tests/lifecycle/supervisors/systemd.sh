# Usage: systemd.sh start|stop COMMAND...
# Runs the command as a `Type=notify` unit of a systemd of its own, which sees no other unit, process
# or cgroup. With `stop` it stops the unit once that is ready. It prints what became of the unit.
set -eu
for last; do :; done
folder=$(dirname "${last#log=}")

if [ $$ != 1 ]; then
    parent=$(findmnt --noheadings --first-only --types cgroup2 --output TARGET || true)
    cgroup=$parent$(sed -n 's/^0:://p' /proc/self/cgroup)/teardown-test-$$
    namespaces="--user --map-root-user --pid --fork --kill-child --mount-proc --cgroup --net"
    if [ -z "$parent" ] || ! unshare $namespaces true || ! mkdir "$cgroup"; then
        echo "no namespace"
        exit
    fi
    trap 'find "$cgroup" -depth -type d -delete' EXIT
    sh -c 'echo $$ >"$0/cgroup.procs" && exec "$@"' "$cgroup" \
        timeout --signal KILL 40 unshare $namespaces sh "$0" "$@"
    exit
fi

action=$1
shift
mount -t tmpfs none /run
mount -t cgroup2 none /sys/fs/cgroup
mkdir -p /run/systemd/system /run/user /run/units /run/empty
export HOME=/run/user XDG_RUNTIME_DIR=/run/user SYSTEMD_UNIT_PATH=/run/units
export SYSTEMD_GENERATOR_PATH=/run/empty SYSTEMD_ENVIRONMENT_GENERATOR_PATH=/run/empty

printf '[Unit]\nDefaultDependencies=no\n' >/run/units/default.target
cat >/run/units/test.service <<END
[Unit]
DefaultDependencies=no

[Service]
Type=notify
ExecStart=$*
KillMode=mixed
TimeoutStopSec=1
StandardOutput=append:$folder/stdout
StandardError=append:$folder/stderr
END
# A unit that nothing refers to is forgotten when it stops.
printf '[Unit]\nDefaultDependencies=no\nAfter=test.service\n' >/run/units/keeper.target

/lib/systemd/systemd --user --log-target=null &
until systemctl --user start keeper.target 2>/dev/null; do sleep 0.05; done

if systemctl --user start test 2>/dev/null; then echo "it started"; else echo "it did not start"; fi
if [ "$action" = stop ]; then systemctl --user stop test; fi
until systemctl --user is-active test | grep -qE 'inactive|failed'; do sleep 0.05; done
systemctl --user show test --property Result,ExecMainStatus,StatusText
cat "$folder/stdout"
