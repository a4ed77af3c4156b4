package e2e

import (
	"context"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/master/salt/crypt"
	"github.com/natronhq/natron/master/salt/pack"
	"github.com/natronhq/natron/master/salt/salttest"
)

// TestTakeover runs the scripts in which a master finds the files of Salt's.
func TestTakeover(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir: "takeover",
		Setup: func(env *testscript.Env) error {
			if err := setUp(env); err != nil {
				return err
			}
			return write(env.WorkDir+"/etc/master.d/salt.conf", "salt_protocol: True\nauto_accept: False\npublish_port: "+freePort()+"\n")
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"start": start, "spawn": spawn, "halt": signalDaemon(syscall.SIGTERM), "crash": signalDaemon(syscall.SIGKILL), "await": await,
			"rsakey": writeRSAKey, "msgpack": writeMessagePack, "saltevent": sendSaltEvent,
		},
	})
}

// writeRSAKey is "rsakey NUMBER FILE...". A file whose name ends in .pem gets the private key.
func writeRSAKey(ts *testscript.TestScript, _ bool, args []string) {
	number, err := strconv.Atoi(args[0])
	ts.Check(err)
	key := salttest.Key(number)
	for _, file := range args[1:] {
		text := crypt.PublicText(&key.PublicKey)
		if strings.HasSuffix(file, ".pem") {
			text = crypt.PrivateText(key)
		}
		// Salt 3006.0 ends a key without a line break.
		ts.Check(write(ts.MkAbs(file), strings.TrimSpace(text)))
	}
}

// writeMessagePack is "msgpack FILE YAML".
func writeMessagePack(ts *testscript.TestScript, _ bool, args []string) {
	data, err := yaml.Parse(args[0], args[1])
	ts.Check(err)
	encoded, err := pack.Encode(data)
	ts.Check(err)
	ts.Check(write(ts.MkAbs(args[0]), string(encoded)))
}

// sendSaltEvent is "saltevent ID NUMBER TAG [FILE]". Salt's minion signs in with that key, and sends the file as a voucher.
func sendSaltEvent(ts *testscript.TestScript, wantFailure bool, args []string) {
	number, err := strconv.Atoi(args[1])
	ts.Check(err)
	data := value.NewDict()
	if len(args) > 3 {
		data.Set("voucher", strings.TrimSpace(ts.ReadFile(args[3])))
	}
	channel := salttest.NewChannel(salttest.Options{ID: args[0], Key: salttest.Key(number), Masters: []string{"127.0.0.1:" + ts.Getenv("PORT")}})
	defer channel.Close()
	ctx, cancel := context.WithTimeout(context.Background(), maxWait)
	defer cancel()
	if err = channel.SignIn(ctx); err == nil {
		err = channel.Fire(ctx, args[2], data)
	}
	if (err != nil) != wantFailure {
		ts.Fatalf("the event ended with: %v", err)
	}
}
