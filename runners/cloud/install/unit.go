package install

import "fmt"

// Unit returns the systemd unit of a daemon, for a deployment and for the packages alike.
func Unit(role, program string) []byte { return fmt.Appendf(nil, unit, role, program) }

const unit = `[Unit]
Description=Natron %[1]s
After=network-online.target
Wants=network-online.target

[Service]
# SALT_CONFIG_DIR in this file names a folder other than /etc/salt.
EnvironmentFile=-/etc/default/natron-%[1]s
ExecStart=%[2]s %[1]s
Restart=always
RestartSec=2
# Only the daemon is signalled: a running state gets time to end, and a state can restart its own minion.
KillMode=process
TimeoutStopSec=60
LimitNOFILE=100000

[Install]
WantedBy=multi-user.target
`
