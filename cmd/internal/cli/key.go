package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/bus/client"
	"github.com/natronhq/natron/cmd/internal/output"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/runners"
)

// keyTool is one run of salt-key.
type keyTool struct {
	*app
	client     *client.Client
	printer    *output.Printer
	yes, quiet bool
	// include holds the states beside "pending" that a change applies to.
	include map[string]*bool
	all     bool
	dir     string
	token   tokenFlags
}

// keyAction is a flag of salt-key. If it has a short form, the capital letter applies it to every key.
type keyAction struct {
	flag, short, argument, help string
	run                         func(ctx context.Context, argument string) error
}

func (a *app) keyCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "key",
		Short: "List, accept, reject and delete minions' keys (salt-key), and manage API tokens",
		Example: "  natron key -L\n  natron key -f web1\n  natron key -a web1\n  natron key --add-listener dashboard\n" +
			"  natron key --add-token ci --allow @hooks --expire 90d",
		Args: cobra.NoArgs,
	}
	k, flags := &keyTool{app: a, printer: a.printer(command), include: map[string]*bool{}}, command.Flags()
	flags.StringVar(&a.logLevel, "log-level", "", "least severity to log") // declared here so that -l stays free
	flags.BoolVarP(&k.yes, "yes", "y", false, "do not ask for confirmation")
	flags.BoolVarP(&k.quiet, "quiet", "q", false, "print nothing about a change but its question")
	for state, group := range map[string]string{"accepted": runners.AcceptedKeys, "rejected": runners.RejectedKeys, "denied": runners.DeniedKeys} {
		k.include[group] = flags.Bool("include-"+state, false, "also change "+state+" keys")
	}
	flags.BoolVar(&k.all, "include-all", false, "also accept rejected keys, or reject accepted ones")
	flags.StringVar(&k.dir, "gen-keys-dir", ".", "folder for the files of --gen-keys and --add-listener")
	k.token.declare(flags)
	a.eauthFlags(command, "")
	actions := []keyAction{
		{"list", "l", "the keys of a `state` (accepted, unaccepted, rejected, denied)", "list", k.show("key.list")},
		{"print", "p", "the keys that match a `glob`", "print", k.show("key.print")},
		{"finger", "f", "the keys that match a `glob`", "print the fingerprints of", k.show("key.finger")},
		{"accept", "a", "the pending keys that match a `glob`", "accept", k.change("accept", runners.AcceptedKeys)},
		{"reject", "r", "the pending keys that match a `glob`", "reject", k.change("reject", runners.RejectedKeys)},
		{"delete", "d", "the keys that match a `glob`", "delete", k.change("delete", "")},
		{"gen-keys", "", "`NAME`.key and NAME.pub, a key pair for a minion", "write", k.generate},
		{"export-salt", "", "the keys that Salt's master needs into a `folder`, such as its pki_dir", "write", k.exportSalt},
		{"add-listener", "", "`NAME`.nk and natron-ca.pem, with which any NATS client can follow events", "write", k.addListener},
		{"revoke-listener", "", "the listener of this `name`", "revoke", k.revokeListener},
		{"resume-listener", "", "the listener of this `name`, which a restore has suspended", "resume", k.resumeListener},
		{"add-token", "", "a token for the HTTP API under a `name`, and print it", "make", k.addToken},
		{"revoke-token", "", "the API token of this `name`", "revoke", k.revokeToken},
		{"resume-token", "", "the API token of this `name`, which a restore has suspended", "resume", k.resumeToken},
		{"revoke-logins", "", "every login of a `user` to the HTTP API", "end", k.revokeLogins},
	}
	names := []string{"list-listeners", "list-tokens"}
	listeners := flags.Bool("list-listeners", false, "list the listeners")
	tokens := flags.Bool("list-tokens", false, "list the API tokens")
	for _, action := range actions {
		flags.StringP(action.flag, action.short, "", action.help+" "+action.argument)
		names = append(names, action.flag)
		if action.short != "" {
			flags.BoolP(action.flag+"-all", strings.ToUpper(action.short), false, action.help+" all keys")
			names = append(names, action.flag+"-all")
		}
	}
	command.MarkFlagsMutuallyExclusive(names...)
	command.RunE = func(command *cobra.Command, _ []string) error {
		run, argument := actions[0].run, "all"
		for i, action := range actions {
			if flags.Changed(action.flag) {
				run, argument = action.run, flags.Lookup(action.flag).Value.String()
			} else if i > 0 && flags.Changed(action.flag+"-all") {
				run, argument = action.run, "*"
			}
		}
		if *listeners {
			run = k.listListeners
		} else if *tokens {
			run = k.listTokens
		}
		if (flags.Changed("allow") || flags.Changed("expire")) && !flags.Changed("add-token") {
			return errors.New("--allow and --expire go with --add-token")
		} else if flags.Changed("expire") && k.token.lifetime <= 0 {
			return errors.New("--expire is 0, want a time such as 90d")
		}
		if flags.Changed("gen-keys") {
			return run(command.Context(), argument)
		}
		return a.withClient(func(c *client.Client) error {
			k.client = c
			return run(command.Context(), argument)
		})
	}
	return command
}

func (k *keyTool) inspect(ctx context.Context, function string, args ...any) (*value.Dict, error) {
	result, err := bus.Call(ctx, k.client.Client, wire.Inspect, wire.CallOf(function, fn.Call(args...)))
	groups, _ := result.V.(*value.Dict)
	return groups, err
}

func (k *keyTool) show(function string) func(context.Context, string) error {
	return func(ctx context.Context, match string) error {
		groups, err := k.inspect(ctx, function, match)
		if err != nil {
			return err
		}
		if groups.Len() == 0 && match != "*" {
			return fmt.Errorf("no key matches %q", match)
		}
		return k.printKeys(ctx, groups)
	}
}

var keyHeadings = map[string]string{
	"local": "Local", runners.AcceptedKeys: "Accepted", runners.DeniedKeys: "Denied", runners.PendingKeys: "Unaccepted", runners.RejectedKeys: "Rejected",
}

// printKeys prints ids by state, with what a map has for each. For people it marks the keys of Salt's minions.
func (k *keyTool) printKeys(ctx context.Context, groups *value.Dict) error {
	if k.printer.Format != "" {
		return k.printer.Print(groups)
	}
	kinds, err := k.inspect(ctx, "key.kinds", "*")
	if err != nil {
		return err
	}
	var text []byte
	for _, group := range groups.Sorted() {
		label := func(id string) string {
			if kinds.Dict(group.Key).Str(id) == "salt" {
				return id + " (salt)"
			}
			return id
		}
		text = fmt.Appendf(text, "%s Keys:\n", keyHeadings[value.Str(group.Key)])
		var ids []string
		if groups.Dict(group.Key) == nil {
			ids, _ = fn.Convert[[]string](group.Value) // the master sends a list of text
		}
		for _, id := range slices.Sorted(slices.Values(ids)) {
			text = fmt.Appendln(text, label(id))
		}
		for _, e := range groups.Dict(group.Key).Sorted() {
			text = fmt.Appendf(text, "%s:  %s\n", label(value.Str(e.Key)), strings.TrimSpace(value.Str(e.Value)))
		}
	}
	_, err = k.stdout.Write(text)
	return err
}

// change shows the keys that an action applies to, asks, and acts on those very keys. Its goal is the group that it
// moves them to.
func (k *keyTool) change(action, goal string) func(context.Context, string) error {
	return func(ctx context.Context, match string) error {
		matching, err := k.inspect(ctx, "key.print", match)
		if err != nil {
			return err
		}
		chosen, shown := value.NewDict(), value.NewDict()
		for name, keys := range matching.All() {
			group := value.Str(name)
			if goal == "" || group == runners.PendingKeys || group != goal && (*k.include[group] || k.all && group != runners.DeniedKeys) {
				chosen.Set(group, keys)
				shown.Set(group, value.NewList(matching.Dict(group).Keys()...))
			}
		}
		done := strings.TrimSuffix(action, "e") + "ed"
		if chosen.Len() == 0 && match != "*" && !matching.Has(goal) {
			return fmt.Errorf("no key that can be %s matches %q", done, match)
		} else if chosen.Len() == 0 {
			k.sayf("No key that matches %q is left to be %s.\n", match, done)
			return nil
		}
		if err := k.confirm(ctx, shown, done); err != nil {
			return err
		}
		args := fn.Call(chosen)
		if other, ok := map[string]string{"accept": "include_rejected", "reject": "include_accepted"}[action]; ok {
			args = args.With(other, true, "include_denied", true)
		}
		if _, err := k.client.Call(ctx, wire.Wheel, wire.CallOf("key."+action+"_dict", args)); err != nil {
			return err
		}
		for group := range chosen.All() {
			for id := range chosen.Dict(group).All() {
				k.sayf("Key for minion %s %s.\n", id, done)
			}
		}
		return nil
	}
}

// sayf prints a remark, and keeps it out of output that a program reads.
func (k *keyTool) sayf(format string, args ...any) {
	if k.printer.Format != "" && !k.quiet {
		fmt.Fprintf(k.stderr, format, args...)
	} else if !k.quiet {
		fmt.Fprintf(k.stdout, format, args...)
	}
}

func (k *keyTool) confirm(ctx context.Context, shown *value.Dict, done string) error {
	if k.yes && k.quiet {
		return nil
	}
	k.sayf("The following keys are going to be %s:\n", done)
	if err := k.printKeys(ctx, shown); err != nil || k.yes {
		return err
	}
	return k.proceed(ctx)
}

// newKeyFile writes a new private key, and never over a file that is there.
func (k *keyTool) newKeyFile(name, extension string) (key bus.Key, path string, err error) {
	if err := wire.CheckID(name); err != nil {
		return key, "", err
	}
	key, path = bus.NewKey(), filepath.Join(k.dir, name+extension)
	if _, err := os.Lstat(path); err == nil {
		return key, "", fmt.Errorf("%s is already there", path)
	}
	return key, path, bus.WriteOnce(path, key.Seed())
}

func (k *keyTool) generate(_ context.Context, name string) error {
	key, path, err := k.newKeyFile(name, ".key")
	if err != nil {
		return err
	}
	k.sayf("Wrote %s, whose fingerprint is %s.\n", path, bus.Fingerprint(key.Public()))
	return os.WriteFile(filepath.Join(k.dir, name+".pub"), []byte(key.Public()+"\n"), 0o644)
}

func (k *keyTool) addListener(ctx context.Context, name string) error {
	authority, err := bus.ReadKey(filepath.Join(k.client.Config.DataDir, bus.AuthorityFile))
	if err != nil {
		return err
	}
	certificate, err := authority.AuthorityPEM()
	if err != nil {
		return err
	}
	key, path, err := k.newKeyFile(name, ".nk")
	if err != nil {
		return err
	}
	ca := filepath.Join(k.dir, "natron-ca.pem")
	if err = os.WriteFile(ca, certificate, 0o644); err == nil {
		_, err = k.client.Call(ctx, wire.Wheel, wire.CallOf("listener.add", fn.Call(name, key.Public())))
	}
	if err != nil {
		return errors.Join(err, os.Remove(path))
	}
	k.sayf("To follow events:\n  nats sub '%s>' --server tls://%s --tlsfirst --tlsca %s --nkey %s\n",
		bus.EventPrefix, k.client.Config.LocalAddress(), value.ShellWord(ca), value.ShellWord(path))
	return nil
}

func (k *keyTool) revokeListener(ctx context.Context, name string) error {
	_, err := k.client.Call(ctx, wire.Wheel, wire.CallOf("listener.revoke", fn.Call(name)))
	return err
}

func (k *keyTool) resumeListener(ctx context.Context, name string) error {
	_, err := k.client.Call(ctx, wire.Wheel, wire.CallOf("listener.resume", fn.Call(name)))
	return err
}

func (k *keyTool) listListeners(ctx context.Context, _ string) error {
	listeners, err := k.inspect(ctx, "listener.list")
	if err != nil {
		return err
	}
	return k.printer.Print(listeners)
}
