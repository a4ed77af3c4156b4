package states_test

import (
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/minion/modules"
	"github.com/natronhq/natron/minion/states/statetest"
)

// The calls build on each other.
func TestFileExecutionFunctions(t *testing.T) {
	m := statetest.New(t)
	m.Write("srv/app/init.sls", "")
	m.Write("srv/app/files/t", "{{ who }}")
	for line := range strings.Lines(`file.mkdir @/a/b mode=750 => True
file.get_mode @/a => 0750
file.write @/a/f one two => Wrote 2 lines to "@/a/f"
file.append @/a/f three => Wrote 1 lines to "@/a/f"
file.replace @/a/f ^t(w) T\1 show_changes=False backup=False => True
file.search @/a/f ^Two$ => True
file.contains @/a/f two => False
file.check_hash @/a/f md5:00000000000000000000000000000000 => False
file.set_mode @/a/f 0600 => 0600
file.symlink f @/a/l => True
file.is_link @/a/l => True
file.readlink @/a/l canonicalize=True => @/a/f
file.copy @/a @/c recurse=True => True
file.get_mode @/c/l => 0600
file.move @/c/f @/c/b => {'result': True, 'comment': "'@/c/f' moved to '@/c/b'"}
file.readdir @/c => ['.', '..', 'b', 'l']
file.find @ name=f size=+10 mtime=1h => ['@/a/f', '@/c/b/f']
file.find @ type=d mindepth=1 maxdepth=1 print=name,mode => [['a', 750], ['c', 750]]
file.find @/c grep=^one => ['@/c/b/f']
file.diskusage @/a => 14
file.remove @/c => True
file.remove @/c => False
file.directory_exists @/c => False
file.file_exists @/a/l => True
file.dirname /a/b/ => /a/b
file.basename /a/b => b
file.join a /b c => /b/c
cp.list_states => ['app']
cp.list_master_dirs prefix=app/ => ['app', 'app/files']
cp.get_template salt://app/files/t @/ who=me => @/t
file.read @/t => me
cp.get_dir salt://app/files @ => ['@/files/t']
cp.get_file salt://none @/none => 
cp.get_file_str salt://none => False
cp.get_url salt://app/files/t dest=None => {{ who }}
cp.is_cached salt://app/files/t => 
cp.cache_dir salt://app exclude_pat=*.sls => ['CACHE/files/base/app/files/t']
cp.is_cached salt://app/files/t => CACHE/files/base/app/files/t
archive.zip @/z a cwd=@ => ['a', 'a/b', 'a/f', 'a/l']
archive.list @/z => ['a/', 'a/b/', 'a/f', 'a/l']
archive.unzip @/z @/u excludes=b => ['a', 'a/f', 'a/l']
file.write @/i args=k=v => Wrote 1 lines to "@/i"
ini.get_ini @/i => {'k': 'v'}
ini.remove_option @/i None k => v
ini.get_option @/i s k => None
`) {
		line = strings.NewReplacer("@", m.Path("out"), "CACHE", modules.FileCache(m.Env)).Replace(strings.TrimSuffix(line, "\n"))
		call, want, _ := strings.Cut(line, " => ")
		words := strings.Fields(call)
		positional, keywords := yaml.Words(words[1:])
		got := fn.Conclude(m.Env.Call(t.Context(), words[0], fn.Args{Positional: positional, Keywords: keywords}))
		sameText(t, call, value.Str(got.Result), want)
	}
}
