package ssh

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/pkg/sftp"
)

// The scripts take their parameters as lines of their input.
const (
	digestFunction = `digest() { { sha256sum || shasum -a 256 || sha256 -q; } <"$1" 2>/dev/null | cut -c 1-64; };`

	// describeScript makes the user's folder, and prints the user's number, the folder, the digest of a file in it,
	// and a listing of the folder and of each one above it.
	describeScript = `IFS= read -r parent; read -r name; uid=$(id -u); umask 066; ` + digestFunction + `
mkdir -p "$parent/.natron-$uid" && cd -P "$parent" || exit 1;
dir=${PWD%/}/.natron-$uid; echo "$uid"; printf '%s\n' "$dir";
if [ -f "$dir/$name" ] && [ -x "$dir/$name" ]; then echo "$(digest "$dir/$name")"; else echo; fi;
while ls -ldn "$dir" || exit 1; [ "$dir" = / ] && exit 0; :; do dir=$(dirname "$dir"); done`

	// placeScript checks its own copy of the upload, which nobody else can change, and drops binaries that have aged.
	placeScript = `IFS= read -r upload; IFS= read -r final; read -r want; new=$final.$$; umask 077; ` + digestFunction + `
trap 'rm -f "$new"' EXIT; mkdir -p "${final%/*}" && cat "$upload" >"$new" || exit 1; got=$(digest "$new");
[ -n "$got" ] || { echo "the machine has no sha256sum to check it with" >&2; exit 1; };
[ "$got" = "$want" ] || { echo "the upload has the digest $got, want $want" >&2; exit 1; };
chmod 700 "$new" && mv -f "$new" "$final" || exit 1;
find "${final%/*/*}" -maxdepth 2 -type f \( -name 'natron*' -o -name 'upload-*' \) -mtime +30 -exec rm -f {} + 2>/dev/null; exit 0`

	receiveScript = `IFS= read -r file; umask 022; cat >"$file"`
	removeScript  = `IFS= read -r file; rm -f "$file"`
)

func scriptWith(script string, asLogin bool, lines ...string) Command {
	cmd := Script(script, []byte(strings.Join(lines, "\n")+"\n"))
	cmd.AsLogin = asLogin
	return cmd
}

// InstallNatron installs the binary that suits the target, and returns its path there. See BinaryFor and Install.
func (c *Client) InstallNatron(ctx context.Context, binaryDir string) (string, error) {
	platform, err := c.Platform(ctx)
	if err != nil {
		return "", err
	}
	binary, err := BinaryFor(platform, binaryDir)
	if err != nil {
		return "", err
	}
	return c.Install(ctx, binary)
}

// Install uploads a binary unless the target has it, and returns its path there: FOLDER/DIGEST/natron. The folder is
// that of the user who runs commands, so under sudo root never runs a file that the login user can write.
func (c *Client) Install(ctx context.Context, binary Binary) (string, error) {
	name := path.Join(binary.Digest, "natron")
	login, err := c.cacheFolder(ctx, true, name, "")
	if err != nil {
		return "", err
	}
	runner := login
	if c.target.Sudo {
		if runner, err = c.cacheFolder(ctx, false, name, login.uid); err != nil {
			return "", err
		}
	}
	final := path.Join(runner.path, name)
	if runner.digest == binary.Digest {
		return final, nil
	}
	upload := path.Join(login.path, "upload-"+rand.Text())
	defer func() { _, _ = c.Run(ctx, scriptWith(removeScript, true, upload)) }()
	if err := c.upload(ctx, binary.Path, upload); err != nil {
		return "", fmt.Errorf("uploading the binary to %s: %w", login.path, cmp.Or(context.Cause(ctx), err))
	}
	if _, err := c.Output(ctx, scriptWith(placeScript, false, upload, final, binary.Digest)); err != nil {
		return "", fmt.Errorf("installing the binary in %s: %w", runner.path, err)
	}
	return final, nil
}

type folder struct{ uid, path, digest string }

// cacheFolder makes and checks the folder of a user. The folders above it may also belong to root or to loginUID.
func (c *Client) cacheFolder(ctx context.Context, asLogin bool, name, loginUID string) (folder, error) {
	out, err := c.Output(ctx, scriptWith(describeScript, asLogin, cmp.Or(c.target.CacheDir, "/var/tmp"), name))
	if err != nil {
		return folder{}, fmt.Errorf("making a folder for the binary: %w", err)
	}
	lines := strings.Split(strings.TrimSpace(out), "\n")
	if len(lines) < 5 {
		return folder{}, fmt.Errorf("making a folder for the binary: the machine answers %q", lastLines(out))
	}
	f := folder{lines[0], lines[1], lines[2]}
	dir, owners := f.path, []string{f.uid}
	for i, listing := range lines[3:] {
		if err := checkListing(listing, owners, i > 0); err != nil {
			return folder{}, fmt.Errorf("refusing to keep the binary in %s: %s %w", f.path, dir, err)
		}
		dir, owners = path.Dir(dir), []string{f.uid, "0", loginUID}
	}
	return f, nil
}

// checkListing judges a line of ls -ldn. In a sticky folder others can add entries but cannot replace ours.
func checkListing(listing string, owners []string, stickySuffices bool) error {
	fields := strings.Fields(listing)
	if len(fields) < 3 || len(fields[0]) < 10 || fields[0][0] != 'd' {
		return errors.New("is not a folder")
	}
	mode := fields[0]
	if !slices.Contains(owners, fields[2]) {
		return fmt.Errorf("belongs to another user (%s)", fields[2])
	}
	if sticky := mode[9] == 't' || mode[9] == 'T'; (mode[5] == 'w' || mode[8] == 'w') && (!sticky || !stickySuffices) {
		return errors.New("can be written by other users")
	}
	return nil
}

func (c *Client) upload(ctx context.Context, local, remote string) error {
	defer context.AfterFunc(ctx, c.Close)()
	source, err := os.Open(local)
	if err != nil {
		return err
	}
	defer source.Close()
	files, err := sftp.NewClient(c.conn, sftp.UseConcurrentWrites(true))
	if err != nil { // The host has no SFTP, or a login script prints into it.
		return c.uploadByShell(ctx, source, remote)
	}
	defer files.Close()
	dest, err := files.OpenFile(remote, os.O_WRONLY|os.O_CREATE|os.O_EXCL)
	if err != nil {
		return err
	}
	_, err = dest.ReadFrom(source)
	return cmp.Or(err, dest.Chmod(0o644), dest.Close())
}

func (c *Client) uploadByShell(ctx context.Context, source io.Reader, remote string) error {
	p, err := c.Start(ctx, scriptWith(receiveScript, true))
	if err != nil {
		return err
	}
	_, unsent := io.Copy(p, io.MultiReader(strings.NewReader(remote+"\n"), source))
	result, err := p.Wait()
	return cmp.Or(err, result.Err(), unsent)
}
