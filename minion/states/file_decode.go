package states

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/safefile"
	"github.com/natronhq/natron/internal/lang/value"
)

type fileDecodeArgs struct {
	fileNameArg
	Data     fn.Text `arg:"encoded_data" doc:"The encoded content. If it is secret, a new file has the mode 0600."`
	Pillar   string  `arg:"contents_pillar" doc:"Pillar key that holds it."`
	Encoding string  `arg:"encoding_type" default:"base64" doc:"Only base64."`
	Checksum string  `arg:"checksum" default:"md5" doc:"The hash whose digests are reported as the changes."`
}

func (a fileDecodeArgs) content(ctx context.Context, env *Env) (any, error) {
	encoded := a.Data.V
	switch {
	case a.Encoding != "base64":
		return nil, fmt.Errorf("Natron lacks the encoding_type %q", a.Encoding)
	case value.Truth(encoded) == (a.Pillar != ""):
		return nil, errors.New("give one of encoded_data and contents_pillar")
	case a.Pillar != "":
		encoded, _ = value.Traverse(env.Pillar(ctx), a.Pillar, ":")
		if encoded == nil {
			return nil, fmt.Errorf("the pillar key %q does not exist", a.Pillar)
		}
	}
	data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(value.Str(encoded)), ""))
	return value.Marked(string(data), value.Marks(encoded)&^value.Quoted), err
}

func fileDecode(ctx context.Context, env *Env, a fileDecodeArgs) (Plan, error) {
	content, err := a.content(ctx, env)
	if err != nil {
		return Plan{}, err
	}
	secret, digests := value.Marks(content)&value.Secret, value.NewDict("old", nil)
	digest := func(key, function string, of any) error {
		sum, err := env.Call(ctx, function, fn.Call(of, a.Checksum))
		digests.Set(key, value.MarkAll(sum, secret))
		return err
	}
	file := wholeFileArgs{Create: true, FollowSymlinks: true}
	plan, err := file.plan(ctx, env, a.path(), func(w *wantedFile, old fs.FileInfo) (err error) {
		w.content = textContent(content)
		if old != nil {
			err = digest("old", "hashutil.digest_file", w.path)
		} else if secret != 0 {
			w.attrs.Mode = safefile.Bits(0o600)
		}
		return errors.Join(err, digest("new", "hashutil.digest", content))
	})
	if plan.Apply == nil {
		return plan, err
	}
	return Change(a.path(), "written", digests, func(ctx context.Context) error {
		_, err := plan.Apply(ctx)
		return err
	}), nil
}
