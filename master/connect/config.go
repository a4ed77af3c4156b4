package connect

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
)

// maxName bounds the name of a connection.
const maxName = 64

// entry is one item of `sources` or `sinks`. O holds its keys other than the name and the driver.
type entry[C, O any] struct {
	name     string
	options  O
	endpoint *Endpoint[C]
}

// readEntries reads the option "sources" or "sinks". O is an argument struct, and may be a Checker. No message quotes an
// item, which may hold a password.
func readEntries[C, O any](files *config.Files, option string, drivers []Driver[C]) ([]entry[C, O], error) {
	given := files.Opts.Get(option)
	items, isList := value.Items(given)
	if given != nil && !isList {
		return nil, files.Errorf(option, "%s is a %s, want a list of maps, each with a name and a driver", option, value.TypeName(given))
	}
	var entries []entry[C, O]
	for i, item := range items {
		e, err := readEntry[C, O](item, drivers)
		if err == nil && slices.ContainsFunc(entries, func(earlier entry[C, O]) bool { return earlier.name == e.name }) {
			err = errors.New("the name is used twice")
		}
		switch {
		case err != nil && e.name == "":
			return nil, files.Errorf(option, "%s, item %d: %w", option, i+1, err)
		case err != nil:
			return nil, files.Errorf(option, "%s, %s: %w", option, e.name, err)
		}
		entries = append(entries, e)
	}
	return entries, nil
}

func readEntry[C, O any](item any, drivers []Driver[C]) (e entry[C, O], err error) {
	keys, isMap := item.(*value.Dict)
	if !isMap {
		return e, fmt.Errorf("it is a %s, want a map with a name and a driver", value.TypeName(item))
	}
	keys = keys.Clone()
	name, _ := keys.Delete("name")
	if err := checkName("name", name); err != nil {
		return e, err
	}
	e.name = value.Str(name)
	driver, err := chooseDriver(keys, drivers)
	if err != nil {
		return e, err
	}
	given, _ := keys.Delete(driver.Name)
	options, isMap := given.(*value.Dict)
	if !isMap && given != nil {
		return e, fmt.Errorf("%s is a %s, want a map of its options", driver.Name, value.TypeName(given))
	}
	if e.options, err = bindChecked[O](keys); err != nil {
		return e, err
	}
	e.endpoint, err = driver.Configure(options)
	return e, err
}

func chooseDriver[C any](keys *value.Dict, drivers []Driver[C]) (Driver[C], error) {
	var known, written []string
	var chosen []Driver[C]
	for _, driver := range drivers {
		known = append(known, driver.Name)
		if keys.Has(driver.Name) {
			chosen = append(chosen, driver)
		}
	}
	for key := range keys.All() {
		written = append(written, value.Str(key))
	}
	switch len(chosen) {
	case 0:
		return Driver[C]{}, fmt.Errorf("none of its keys %v is a driver; want one of %s", written, strings.Join(known, ", "))
	case 1:
		return chosen[0], nil
	}
	return Driver[C]{}, fmt.Errorf("it has the drivers %s and %s, want one", chosen[0].Name, chosen[1].Name)
}

// checkName refuses a name that could not be one part of a tag.
func checkName(key string, name any) error {
	if name == nil {
		return fmt.Errorf("%q is missing", key)
	}
	text, _ := value.String(name)
	forbidden := func(r rune) bool {
		return !('a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '_' || r == '-' || r == '.')
	}
	if strings.Trim(text, ".") == "" || len(text) > maxName || strings.ContainsFunc(text, forbidden) {
		return fmt.Errorf("%q is %.80s, want text of up to %d letters, digits, '_', '-' and '.'", key, value.Show(name), maxName)
	}
	return nil
}

// bindChecked fills an argument struct, and has it check itself if it is a Checker.
func bindChecked[O any](given *value.Dict) (O, error) {
	options, err := fn.Bind[O](fn.Args{Keywords: given})
	if checker, ok := any(&options).(Checker); ok && err == nil {
		err = checker.Check()
	}
	return options, err
}
