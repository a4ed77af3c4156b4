package cloud

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/internal/tree/render"
)

// maxScript bounds a user's own script, which is stored with its machine.
const maxScript = 512 << 10

// builtIn reports whether the script is the one that stands for Natron's own deployer.
func (o *Options) builtIn() bool {
	return strings.TrimSuffix(o.Script.String(), ".sh") == "bootstrap-salt"
}

// readScriptArgs applies the flags of Salt's bootstrap script, and returns the words that have no effect.
func (o *Options) readScriptArgs(words []string) (idle []string, err error) {
	// These choose a version, a repository, or how packages are fetched and reported.
	const plain, withValue = "abDfFIKlLnPqQrUvVyZ", "cgHkRsx"
	for i := 0; i < len(words); i++ {
		flags, isFlag := strings.CutPrefix(words[i], "-")
		if !isFlag {
			idle = append(idle, words[i])
			continue
		}
		for at, flag := range flags {
			switch {
			case flag == 'M':
				o.MakeMaster = true
			case flag == 'N':
				o.MakeMinion = false
			case !strings.ContainsRune(plain+withValue, flag):
				return nil, fmt.Errorf("script_args: Natron lacks the flag -%c of bootstrap-salt", flag)
			default:
				idle = append(idle, "-"+string(flag))
			}
			if strings.ContainsRune(withValue, flag) { // its value may be a URL with a password, and is not repeated
				if at == len(flags)-1 {
					i++
				}
				break
			}
		}
	}
	return idle, nil
}

// loadScript returns a user's own deploy script, rendered and checked.
func (c *Config) loadScript(ctx context.Context, renderer *render.Renderer, spec *Spec) (any, error) {
	name := spec.Script.String()
	if value.Marks(spec.Script.V)&value.Event != 0 && strings.Contains(name, "/") {
		return nil, errors.New("script: an event can name only a script in cloud.deploy.d")
	}
	candidates := []string{name}
	if !strings.HasPrefix(name, "/") {
		candidates = nil
		for _, dir := range append(spec.ScriptDirs, "cloud.deploy.d") {
			candidates = append(candidates, c.path(dir)+"/"+name, c.path(dir)+"/"+name+".sh")
		}
	}
	for _, path := range candidates {
		info, err := os.Stat(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err == nil && (!info.Mode().IsRegular() || info.Size() > maxScript) {
			return nil, fmt.Errorf("the deploy script %s is not a file of at most %d bytes", path, maxScript)
		}
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		return renderScript(ctx, renderer, spec, path, source.Decode(data))
	}
	return nil, fmt.Errorf("there is no deploy script %s; the built-in deployer is bootstrap-salt", candidates[len(candidates)-1])
}

func renderScript(ctx context.Context, renderer *render.Renderer, spec *Spec, path, text string) (any, error) {
	switch start := strings.TrimSpace(text); {
	case strings.HasPrefix(start, "<"):
		return nil, fmt.Errorf("the deploy script %s is an HTML page or other markup, and not a script", path)
	case start == "" || strings.ContainsRune(text, 0):
		return nil, fmt.Errorf("the deploy script %s is empty or not text", path)
	}
	minion, err := yaml.Style{}.Text(spec.minion)
	if err != nil {
		return nil, err
	}
	vars := map[string]any{"vm": spec.Merged.DeepCopy(), "opts": spec.Merged.DeepCopy(), "minion": minion}
	script, err := renderer.Pipe(ctx, render.File{Name: path, Env: "base", Text: text, Vars: vars}, "jinja")
	if err != nil {
		return nil, err
	}
	if err := value.CheckCommand(script); err != nil {
		return nil, fmt.Errorf("the deploy script %s: %w", path, err)
	}
	return script, nil
}
