# Usage: supervisord.sh COMMAND...
# Becomes a supervisord that runs the command, with the default stop signal and grace period.
set -eu
# The last argument is `log=PATH`, in the test's folder.
for last; do :; done
cd "$(dirname "${last#log=}")"

cat >supervisord.conf <<END
[supervisord]
nodaemon=true
logfile=/dev/null
logfile_maxbytes=0

[program:service]
command=$*
startsecs=0
autorestart=false
stdout_logfile=/dev/stdout
stdout_logfile_maxbytes=0
stderr_logfile=$PWD/stderr
END
exec supervisord --configuration supervisord.conf
