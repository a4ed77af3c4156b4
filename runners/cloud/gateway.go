package cloud

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/ssh"
	"github.com/natronhq/natron/internal/lang/value"
)

// Gateway holds the options of the bastion through which a machine is reached.
type Gateway struct {
	GatewayHost     any     `arg:"ssh_gateway" doc:"A bastion through which the machine is reached, as host or host:port."`
	GatewayPort     int     `arg:"ssh_gateway_port" doc:"Its SSH port. The default is 22."`
	GatewayUser     string  `arg:"ssh_gateway_username" default:"root" doc:"The user to sign in to it as."`
	GatewayKey      fn.Text `arg:"ssh_gateway_private_key" doc:"That user's private key, a file on the master."`
	GatewayPassword fn.Text `arg:"ssh_gateway_password" doc:"That user's password."`
	GatewayCommand  string  `arg:"ssh_gateway_command" doc:"Only -W %h:%p or nc %h %p. The bastion forwards the connection either way."`
}

// bastion returns the hop before the machine, without its known hosts, or nil if there is none.
func (l Login) bastion(configDir string) (*ssh.Target, error) {
	if !value.Truth(l.GatewayHost) {
		return nil, nil
	}
	text, ok := value.String(l.GatewayHost)
	if !ok {
		return nil, fmt.Errorf("ssh_gateway is a %s, want a host name or an address", value.TypeName(l.GatewayHost))
	}
	host, port, err := ssh.SplitPort(text)
	if err != nil {
		return nil, fmt.Errorf("ssh_gateway: %w", err)
	}
	hop := &ssh.Target{
		Host: host, Port: cmp.Or(l.GatewayPort, port), User: l.GatewayUser, Password: l.GatewayPassword.String(),
		Timeout: l.TryTimeout, RecordKey: true,
	}
	if key := l.GatewayKey.String(); key != "" {
		hop.Keys = []string{onMaster(configDir, key)}
	}
	if l.Agent {
		hop.Agent = os.Getenv("SSH_AUTH_SOCK")
	}
	return hop, nil
}

func (l Login) checkGateway(configDir string) error {
	hop, err := l.bastion(configDir)
	if hop == nil {
		return err
	}
	command := strings.Fields(l.GatewayCommand)
	switch {
	case len(command) > 0 && !slices.Equal(command, []string{"-W", "%h:%p"}) && !ssh.IsForwardCommand(command):
		return errors.New("Natron lacks an ssh_gateway_command other than -W %h:%p and nc %h %p; it has the gateway forward the connection")
	case hop.Keys == nil && hop.Password == "" && hop.Agent == "":
		return errors.New("there is no way to sign in to ssh_gateway; set ssh_gateway_private_key, ssh_gateway_password or ssh_agent")
	case hop.Password != "" && value.Marks(l.GatewayHost)&value.Event != 0:
		return errors.New("ssh_gateway is event text, and would be sent ssh_gateway_password; add | safe if the sender is trusted")
	case hop.Keys != nil:
		if _, err := os.Stat(hop.Keys[0]); err != nil {
			return fmt.Errorf("ssh_gateway_private_key: %w", errors.Unwrap(err))
		}
	}
	if err := hop.Check(); err != nil {
		return fmt.Errorf("ssh_gateway: %w", err)
	}
	return nil
}

// refusedByGateway reports whether a failure is one of the gateway's settings, which do not change as a machine boots.
func refusedByGateway(err error) bool {
	failure, ok := errors.AsType[*ssh.DialError](err)
	return ok && failure.Bastion && errors.Is(err, ssh.ErrDenied) || errors.Is(err, ssh.ErrNoForwarding)
}
