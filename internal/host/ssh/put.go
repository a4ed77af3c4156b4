package ssh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

const (
	// putScript takes the file after four lines. It reports on its standard output, which is all that a terminal has.
	// It reads the whole file even after a failure, since a terminal would echo the rest.
	putScript = `exec 2>&1; IFS= read -r final; IFS= read -r name; read -r mode; read -r size; umask 022;
case $final in */) final=$final$name;; *) if [ -d "$final" ]; then final=$final/$name; fi;; esac;
place() (
[ ! -d "$final" ] || { echo "$final is a folder"; exit 1; };
mkdir -p "${final%/*}/" && new=$(mktemp "${final%/*}/.natron-XXXXXX") || exit 1;
trap 'rm -f "$new"' EXIT; trap 'exit 1' HUP PIPE TERM; cat >"$new" || exit 1;
[ $(wc -c <"$new") = "$size" ] || { echo "the upload was cut short"; exit 1; };
chmod "$mode" "$new" && mv -f "$new" "$final" );
{ [ "$size" = 0 ] || head -c "$size"; } | { place; code=$?; cat >/dev/null; exit $code; }`

	mkdirScript = `IFS= read -r dir; read -r mode; umask 022; [ -d "$dir" ] || mkdir -p -m "$mode" "$dir"`
)

// copiedMode is a local mode without the right of others to write, in octal.
func copiedMode(info os.FileInfo) string { return fmt.Sprintf("%o", info.Mode().Perm()&^0o022) }

// CheckPath refuses a path that Put cannot pass on.
func CheckPath(path string) error {
	if strings.ContainsAny(path, "\r\n\x00") {
		return fmt.Errorf("the path %q has a line break or a null byte", path)
	}
	return nil
}

// Put copies a file to an absolute path, or into the folder that is there, and makes the folders above it. The file
// appears whole, with its local mode, and belongs to the user who runs commands. Of a local folder it makes an empty one.
func (c *Client) Put(ctx context.Context, local, remote string) error {
	name := filepath.Base(local)
	if err := cmp.Or(CheckPath(name), CheckPath(remote)); err != nil {
		return err
	}
	source, err := os.Open(local)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	} else if info.IsDir() {
		_, err := c.Output(ctx, scriptWith(mkdirScript, false, remote, copiedMode(info)))
		return err
	}
	p, err := c.Start(ctx, Script(putScript, nil))
	if err != nil {
		return err
	}
	_, unsent := fmt.Fprintf(p, "%s\n%s\n%s\n%d\n", remote, name, copiedMode(info), info.Size())
	var sent int64
	if unsent == nil {
		sent, unsent = io.Copy(p, io.LimitReader(source, info.Size()))
	}
	if _, unreadable := errors.AsType[*os.PathError](unsent); unreadable || unsent == nil && sent < info.Size() {
		c.Close() // On a terminal the script would wait for the rest.
		_, _ = p.Wait()
		return cmp.Or(unsent, errors.New("the file shrank while it was copied"))
	}
	result, err := p.Wait()
	return cmp.Or(err, result.Err(), unsent)
}
