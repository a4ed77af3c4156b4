package agentless

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/user"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/natronhq/natron/internal/host/ssh"
)

// proxyOption returns the last ProxyJump or ProxyCommand among settings of OpenSSH's client, and the other settings.
func proxyOption(options []string) (proxy string, others []string) {
	for _, option := range options {
		if name, _ := cutSSHOption(option); strings.EqualFold(name, "ProxyJump") || strings.EqualFold(name, "ProxyCommand") {
			proxy = option
		} else {
			others = append(others, option)
		}
	}
	return proxy, others
}

// bastionOf returns the last hop on the way to a host, or nil if the option is empty or none.
func bastionOf(t ssh.Target, option string) (via *ssh.Target, err error) {
	name, text := cutSSHOption(option)
	words, err := shellquote.Split(text)
	if len(words) == 1 { // Salt passes the option through a shell, so its whole value is often in quotes.
		text = words[0]
	}
	// A hop has the host's keys, but never its password.
	hop := ssh.Target{
		Keys: t.Keys, Passphrase: t.Passphrase, Agent: os.Getenv("SSH_AUTH_SOCK"), Timeout: t.Timeout,
		KnownHosts: t.KnownHosts, RecordKey: t.RecordKey,
	}
	hop.SpareKeys = slices.DeleteFunc(homeKeys(), func(file string) bool { return slices.Contains(t.Keys, file) })
	switch {
	case option == "" || strings.EqualFold(text, "none"):
		return nil, nil
	case err != nil:
	case strings.EqualFold(name, "ProxyJump"):
		via, err = readJumps(hop, text)
	default:
		via, err = readProxyCommand(hop, text)
	}
	if err != nil {
		return nil, fmt.Errorf("%s in ssh_options: %w", name, err)
	}
	return via, nil
}

// readJumps reads hops that are separated by commas, the nearest first. Each is a copy of hop.
func readJumps(hop ssh.Target, text string) (via *ssh.Target, err error) {
	for destination := range strings.SplitSeq(text, ",") {
		next := hop
		next.Via = via
		if err := setDestination(&next, destination); err != nil {
			return nil, err
		}
		via = &next
	}
	return via, nil
}

// setDestination reads [ssh://][user@]host[:port]. As in OpenSSH, the default user is the local one.
func setDestination(hop *ssh.Target, text string) error {
	if rest, ok := strings.CutPrefix(text, "ssh://"); ok {
		text = strings.TrimSuffix(rest, "/")
	}
	at := strings.LastIndex(text, "@")
	name := text[:max(at, 0)]
	if strings.Contains(name, ":") {
		return errors.New("a bastion's user has a colon; it cannot be given a password")
	}
	host, port, err := ssh.SplitPort(text[at+1:])
	if err != nil {
		return err
	}
	if strings.Contains(host, "%") && !strings.Contains(host, ":") {
		return fmt.Errorf("Natron lacks tokens such as %%h in a bastion's name, which is %q", host)
	}
	hop.Host, hop.Port, hop.User = host, cmp.Or(hop.Port, port), cmp.Or(hop.User, name)
	if hop.User == "" {
		account, err := user.Current()
		if err != nil {
			return fmt.Errorf("the bastion %s needs a user: %w", host, err)
		}
		hop.User = account.Username
	}
	return hop.Check()
}

var errProxyCommand = errors.New(`Natron runs no command for it, and reads only "ssh [FLAGS] -W %h:%p BASTION" and "ssh [FLAGS] BASTION nc %h %p"`)

// readProxyCommand reads a command line of ssh that does nothing but forward the connection.
func readProxyCommand(hop ssh.Target, line string) (*ssh.Target, error) {
	words, err := shellquote.Split(strings.TrimPrefix(line, "exec "))
	if err != nil || len(words) == 0 || words[0] != "ssh" && !strings.HasSuffix(words[0], "/ssh") || strings.ContainsAny(line, "$`;&|<>()*?\n") {
		return nil, errProxyCommand
	}
	flags, operands, err := splitSSHFlags(words[1:])
	if err != nil {
		return nil, err
	}
	command := proxyCommand{hop: hop}
	command.hop.Keys = nil
	for _, flag := range flags {
		if err := command.apply(flag); err != nil {
			return nil, err
		}
	}
	if forwards := command.forwards && len(operands) == 1; !forwards {
		if command.forwards || len(operands) == 0 || !ssh.IsForwardCommand(strings.Fields(strings.Join(operands[1:], " "))) {
			return nil, errProxyCommand
		}
	}
	if command.hop.Keys == nil {
		command.hop.Keys = hop.Keys
	}
	if command.jumps != "" {
		if command.hop.Via, err = readJumps(hop, command.jumps); err != nil {
			return nil, err
		}
	}
	if err := setDestination(&command.hop, operands[0]); err != nil {
		return nil, err
	}
	return &command.hop, nil
}

type sshFlag struct {
	letter byte
	value  string
}

// splitSSHFlags returns the flags that matter, and the destination with the command. Flags may also follow the destination.
func splitSSHFlags(words []string) (flags []sshFlag, operands []string, err error) {
	// These only concern messages, compression and a session on the bastion.
	const idle, withValue = "AaCqTvx", "iJlopW"
	for len(words) > 0 && len(operands) < 2 {
		word := words[0]
		words = words[1:]
		letters, isFlag := strings.CutPrefix(word, "-")
		if !isFlag {
			operands = append(operands, word)
			continue
		}
		switch letters = strings.TrimLeft(letters, idle); {
		case letters == "":
		case !strings.Contains(withValue, letters[:1]):
			return nil, nil, fmt.Errorf("Natron lacks the flag -%s of ssh", letters[:1])
		case len(letters) > 1:
			flags = append(flags, sshFlag{letters[0], letters[1:]})
		case len(words) == 0:
			return nil, nil, fmt.Errorf("the flag -%s has no value", letters)
		default:
			flags = append(flags, sshFlag{letters[0], words[0]})
			words = words[1:]
		}
	}
	return flags, append(operands, words...), nil
}

// proxyCommand is what the flags of ssh have said so far.
type proxyCommand struct {
	hop      ssh.Target
	jumps    string
	forwards bool
}

func (c *proxyCommand) apply(flag sshFlag) (err error) {
	if flag.letter != 'W' && strings.Contains(flag.value, "%") {
		return fmt.Errorf("Natron lacks tokens such as %%h in the flag -%c", flag.letter)
	}
	switch flag.letter {
	case 'W':
		if flag.value != "%h:%p" && flag.value != "[%h]:%p" {
			return errProxyCommand
		}
		c.forwards = true
	case 'i':
		c.hop.Keys = append(c.hop.Keys, inHome(flag.value))
	case 'J':
		c.jumps = flag.value
	case 'l':
		c.hop.User = flag.value
	case 'p':
		c.hop.Port, err = ssh.ParsePort(flag.value)
	case 'o':
		name, text := cutSSHOption(flag.value)
		if letter, ok := map[string]byte{"user": 'l', "port": 'p', "proxyjump": 'J'}[strings.ToLower(name)]; ok {
			return c.apply(sshFlag{letter, text})
		}
		err = applySSHOption(&c.hop, flag.value)
	}
	return err
}
