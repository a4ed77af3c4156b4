package value

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
)

// maxShells is how many shells inside each other are followed.
const maxShells = 8

// errUnseenScript is for a command line that is put together as the first one runs, so that no quoting can be judged.
var errUnseenScript = errors.New("event text would reach a second shell through a pipe, a variable or a command's output, where " +
	`| quote cannot protect it; make it an argument, as in sh -c 'echo "$1"' sh {{ x | quote }}`)

// reading is one shell's reading of a command line.
type reading struct {
	depth int
	// held is set if a variable may hold event text, and piped if the standard input may.
	held, piped bool
}

func among(word, list string) bool { return slices.Contains(strings.Fields(list), word) }

// isRisky reports whether text has event text that a shell could act on.
func isRisky(text any) bool {
	if t, ok := text.(*Text); ok {
		for part, span := range t.Parts() {
			if span.Mark&Event != 0 && !inert(part) {
				return true
			}
		}
	}
	return false
}

// hasEventDash reports whether text has event text that begins as an option does.
func hasEventDash(text any) bool {
	t, ok := text.(*Text)
	return ok && slices.ContainsFunc(t.Spans, func(span Span) bool {
		return span.Mark&Event != 0 && strings.HasPrefix(t.S[span.Start:span.End], "-")
	})
}

func anyRisky(words []shellWord) bool {
	return slices.ContainsFunc(words, func(w shellWord) bool { return w.fed || isRisky(w.text) })
}

// check refuses event text that this shell, or one that it starts, could read as syntax.
func (r reading) check(line any) error {
	if !isRisky(line) && !hasEventDash(line) && !r.held && !r.piped {
		return nil
	} else if r.depth > maxShells {
		return errUnseenScript
	}
	text, marked := line.(*Text)
	if !marked {
		text = &Text{S: Str(line)}
	}
	if err := checkQuoting(text, r.depth > 0); err != nil {
		return err
	}
	s := splitter{line: text}
	hasEvent := s.list(0)
	r.held = r.held || hasEvent && strings.Contains(text.S, "()") || slices.ContainsFunc(s.commands, setsVariable)
	for _, command := range s.commands {
		if err := (reading{r.depth + 1, r.held, r.piped || command.piped}).started(command.words); err != nil {
			return err
		}
	}
	return nil
}

// setsVariable reports whether a command may put event text in a variable.
func setsVariable(c simpleCommand) bool {
	return slices.ContainsFunc(c.words, func(w shellWord) bool {
		text := Str(w.text)
		name, _, assigns := strings.Cut(text, "=")
		return assigns && inert(name) && !strings.HasPrefix(name, "-") && anyRisky([]shellWord{w}) || text == "read" && c.piped
	}) || among(Str(c.words[0].text), "for set") && anyRisky(c.words)
}

// runsNoProgram lists programs whose arguments often name a shell or ssh, and which run neither.
const runsNoProgram = "echo printf logger grep egrep pgrep pkill systemctl service journalctl ufw useradd usermod adduser chsh " +
	"apt apt-get dnf yum ls cat cp mv rm ln mkdir touch chown chmod test ["

// started checks what a command hands to a shell. Any program may be a wrapper, as sudo and timeout are, so a shell is
// looked for in every word.
func (r reading) started(words []shellWord) error {
	isProgram, shells := true, 0
	for i, w := range words {
		name, rest := path.Base(Str(w.text)), words[i+1:]
		var err error
		switch {
		case isProgram && isAssignment(Str(w.text)): // its value may end in a program's name
			continue
		case isProgram && among(name, runsNoProgram):
			return nil
		case isShell(name), w.expanded && hasOption(rest, 'c') && isShellVariable(name):
			err = r.shell(rest)
		case among(name, "su runuser flock script"):
			err = r.optionValue(rest, 'c', "command")
		case name == "env" && hasOption(rest, 'S'):
			err = r.optionValue(rest, 'S', "split-string")
		case among(name, "ssh slogin rsh autossh dbclient"):
			return r.remote(words[:i], rest)
		case among(name, "eval trap watch parallel sg"):
			return r.joined(words[:i], rest)
		case isProgram && among(name, "at batch source ."), among(name, "sudo doas") && startsShell(rest):
			err = r.script(nil)
		default:
			isProgram = isProgram && among(name, "sudo env exec command nohup then else do if ! {")
			continue
		}
		if err == nil && r.piped && usesXargs(words[:i]) {
			return errUnseenScript
		} else if err != nil {
			return err
		}
		shells++
		if shells > maxShells {
			return errUnseenScript
		}
		isProgram = false
	}
	return nil
}

func isAssignment(word string) bool {
	name, _, assigns := strings.Cut(word, "=")
	return assigns && !strings.Contains(name, "/")
}

// isShell reports whether a program is sh or one of its kin, also with a version after its name.
func isShell(name string) bool {
	name = strings.TrimRight(strings.TrimSuffix(name, "-static"), "0123456789.-")
	return among(name, "sh bash rbash dash ash hush ksh mksh lksh oksh pdksh zsh yash posh csh tcsh fish")
}

// startsShell reports whether the arguments of sudo ask for a shell and give it no command.
func startsShell(args []shellWord) (shell bool) {
	isValue := false
	for _, w := range args {
		word := Str(w.text)
		if !isValue && !strings.HasPrefix(word, "-") {
			return false
		}
		shell = shell || isOption(word, 's') || isOption(word, 'i') || among(word, "--shell --login")
		isValue = !isValue && (among(word, "--user --group") || strings.IndexAny(word, "ug") == len(word)-1)
	}
	return shell
}

func isShellVariable(name string) bool {
	return strings.Contains(strings.ToUpper(name), "SH") || name == "$0" || name == "$_"
}

func usesXargs(words []shellWord) bool {
	return slices.ContainsFunc(words, func(w shellWord) bool { return path.Base(Str(w.text)) == "xargs" })
}

// isOption reports whether a word is a group of short options, such as -ec, that has a letter.
func isOption(word string, letter byte) bool {
	options, _, _ := strings.Cut(word, " ")
	return strings.HasPrefix(word, "-") && !strings.HasPrefix(word, "--") && strings.IndexByte(options, letter) > 0
}

func hasOption(words []shellWord, letter byte) bool {
	return slices.ContainsFunc(words, func(w shellWord) bool {
		return isOption(Str(w.text), letter) || letter == 'S' && strings.HasPrefix(Str(w.text), "--split-string")
	})
}

// script checks words that are joined and read as a command line. With none, that is read from the standard input.
func (r reading) script(words []shellWord) error {
	if len(words) == 0 && r.piped {
		return errUnseenScript
	}
	var line Builder
	for _, w := range words {
		if w.fed || w.expanded && r.held {
			return errUnseenScript
		}
		line.Write(w.text)
		line.WriteString(" ")
	}
	return r.check(line.Value())
}

// joined is script for a program that xargs, among the words before it, may give further words.
func (r reading) joined(before, words []shellWord) error {
	if r.piped && usesXargs(before) {
		return errUnseenScript
	}
	return r.script(words)
}

// shell checks the arguments of sh and its kin. Those after the command line are not read again.
func (r reading) shell(args []shellWord) error {
	var command, stdin bool
	for len(args) > 0 {
		option := Str(args[0].text)
		if strings.HasPrefix(option, "--command=") || isRisky(args[0].text) && isOption(option, 'c') {
			return r.script(args[:1])
		} else if !strings.HasPrefix(option, "-") && !strings.HasPrefix(option, "+") || isRisky(args[0].text) {
			break
		}
		command = command || isOption(option, 'c') || option == "--command"
		stdin = stdin || isOption(option, 's')
		skipped := 1
		if among(option, "--rcfile --init-file") {
			skipped++
		} else if !strings.HasPrefix(option, "--") {
			skipped += strings.Count(strings.ToLower(option), "o")
		}
		args = args[min(skipped, len(args)):]
	}
	switch {
	case command && len(args) > 0:
		if args[0].fed || args[0].expanded && r.held {
			return errUnseenScript
		}
		r.held = r.held || anyRisky(args[1:])
		return r.check(args[0].text)
	case stdin, len(args) == 0, among(Str(args[0].text), "/dev/stdin /dev/fd/0 /proc/self/fd/0"):
		return r.script(nil)
	}
	return nil
}

// optionValue checks the command line that is the value of an option.
func (r reading) optionValue(args []shellWord, short byte, long string) error {
	for i, w := range args {
		text := Str(w.text)
		name, _, attached := strings.Cut(text, "=")
		switch {
		case strings.HasPrefix(name, "--") && len(name) > 2 && (strings.HasPrefix(long, name[2:]) || strings.HasSuffix(name, "-"+long)):
		case isOption(text, short):
			attached = strings.IndexByte(text, short) < len(text)-1
		default:
			continue
		}
		if !attached {
			i++
		}
		return r.script(args[i:min(i+1, len(args))])
	}
	return r.script(nil)
}

// remote checks the arguments of ssh. Some of its options are command lines too.
func (r reading) remote(before, args []shellWord) error {
	host, isValue := false, false
	for ; len(args) > 0; args = args[1:] {
		word := Str(args[0].text)
		switch {
		case isValue:
			isValue = false
		case strings.HasPrefix(word, "-") && hasEventDash(Substring(args[0].text, 0, 1)):
			return fmt.Errorf("the event text %.80s would be an option of ssh, which can start a second shell; "+
				"write the option out, or vouch for it with | safe", Show(args[0].text))
		case strings.HasPrefix(word, "-"):
			isValue = strings.IndexAny(word, "BbcDEeFIiJLlmOoPpQRSWw") == len(word)-1
		case host:
			return r.joined(before, args)
		default:
			host = true
		}
		if err := (reading{depth: r.depth}).check(args[0].text); err != nil {
			return err
		}
	}
	return r.script(nil)
}
