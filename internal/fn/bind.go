package fn

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
)

// ErrUnsupportedArg is wrapped by the error for an argument that Salt honours and Natron does not.
var ErrUnsupportedArg = errors.New("Natron lacks the argument")

// Lacks is the type of a blank field whose tag lists arguments that Salt honours and Natron does not.
type Lacks struct{}

// Ignores is the type of a blank field whose tag lists arguments that are accepted and have no effect.
type Ignores struct{}

// Param describes one parameter.
type Param struct {
	Name, Doc, Default string
	Required, Keyword  bool
	Type               reflect.Type
	index              []int
	fallback           value.Entry
}

// namesTargetType reports whether the parameter says how a target is read, which no event may choose.
func (p *Param) namesTargetType() bool { return p.Name == "tgt_type" || p.Name == "expr_form" }

type schema struct {
	params           []Param
	names            []string // of params
	lacking, ignored []string
	positional       []int // indexes into params
	rest, keywords   *Param
}

var schemas sync.Map

func schemaOf(t reflect.Type) *schema {
	if s, ok := schemas.Load(t); ok {
		return s.(*schema)
	}
	s := &schema{}
	for _, field := range reflect.VisibleFields(t) {
		if tag, ok := field.Tag.Lookup("arg"); ok && field.Name != "_" {
			s.add(field, strings.Split(tag, ","))
		}
	}
	s.addBlanks(t)
	schemas.Store(t, s)
	return s
}

// addBlanks reads the Lacks and Ignores fields, which reflect.VisibleFields hides when there are several.
func (s *schema) addBlanks(t reflect.Type) {
	for field := range t.Fields() {
		switch names := strings.Split(field.Tag.Get("arg"), ","); {
		case field.Type == reflect.TypeFor[Lacks]():
			s.lacking = append(s.lacking, names...)
		case field.Type == reflect.TypeFor[Ignores]():
			s.ignored = append(s.ignored, names...)
		case field.Anonymous && field.Type.Kind() == reflect.Struct:
			s.addBlanks(field.Type)
		}
	}
}

func (s *schema) add(field reflect.StructField, tag []string) {
	p := Param{
		Name: tag[0], Doc: field.Tag.Get("doc"), Default: field.Tag.Get("default"), Type: field.Type, index: field.Index,
		Required: slices.Contains(tag[1:], "required"), Keyword: slices.Contains(tag[1:], "keyword") || s.rest != nil,
	}
	if p.Default != "" {
		p.fallback.Value = p.Default
		if field.Type.Kind() != reflect.String {
			p.fallback.Value = yaml.Argument(p.Default)
		}
		if err := convert(reflect.New(field.Type).Elem(), p.fallback); err != nil {
			panic(fmt.Sprintf("fn: the default of %s: %v", field.Name, err))
		}
	}
	switch {
	case p.Name == "*":
		s.rest = &p
	case p.Name == "**":
		s.keywords = &p
	case !p.Keyword:
		s.positional = append(s.positional, len(s.params))
	}
	s.params, s.names = append(s.params, p), append(s.names, p.Name)
}

// Bind fills an argument struct.
func Bind[A any](args Args) (A, error) {
	var bound A
	into := reflect.ValueOf(&bound).Elem()
	s := schemaOf(into.Type())
	var room [32]value.Entry
	given := slices.Grow(room[:0], len(s.params))[:len(s.params)]
	extra, err := s.match(args, given)
	if err != nil {
		return bound, err
	}
	for i := range s.params {
		p, e := &s.params[i], given[i]
		switch {
		case p.Name == "*":
			into.FieldByIndex(p.index).Set(reflect.ValueOf(args.Positional[min(len(s.positional), len(args.Positional)):]))
			continue
		case p.Name == "**":
			into.FieldByIndex(p.index).Set(reflect.ValueOf(extra.Clone()))
			continue
		case e.Key == nil && p.Required:
			return bound, fmt.Errorf("the argument %q is missing", p.Name)
		case e.Key == nil || e.Value == nil && p.Type.Kind() != reflect.Interface:
			e = p.fallback
			if p.Required {
				return bound, fmt.Errorf("%q is None, and needs a value", p.Name)
			}
		}
		if e.Value == nil {
			continue
		}
		if p.namesTargetType() && value.Marks(e.Value)&value.Event != 0 {
			return bound, fmt.Errorf("the %s %s %w", p.Name, value.Show(e.Value), value.ErrEventNamed)
		}
		if err := convert(into.FieldByIndex(p.index), e); err != nil {
			return bound, &ArgError{Name: p.Name, Line: e.Line, Value: e.Value, Err: err}
		}
	}
	return bound, nil
}

// match puts each parameter's argument into given, and returns the keywords that are left for "**".
func (s *schema) match(args Args, given []value.Entry) (extra *value.Dict, err error) {
	if len(args.Positional) > len(s.positional) && s.rest == nil {
		return nil, fmt.Errorf("%d arguments were given, and it takes at most %d", len(args.Positional), len(s.positional))
	}
	for i := range min(len(args.Positional), len(s.positional)) {
		given[s.positional[i]] = value.Entry{Key: true, Value: args.Positional[i]}
	}
	for _, e := range args.Keywords.Entries() {
		name := value.Str(e.Key)
		i := slices.Index(s.names, name)
		if i >= 0 && name[0] == '*' {
			i = -1
		}
		switch {
		case i >= 0 && given[i].Key != nil:
			return nil, fmt.Errorf("the argument %q is given twice", name)
		case i >= 0:
			given[i] = e
		case slices.Contains(s.lacking, name):
			if value.Truth(e.Value) {
				return nil, fmt.Errorf("%w %q", ErrUnsupportedArg, name)
			}
		case slices.Contains(s.ignored, name):
		case s.keywords != nil:
			if extra == nil {
				extra = value.NewDict()
			}
			extra.Put(e)
		case args.Warn != nil:
			args.Warn(s.unknown(name).Error())
		default:
			return nil, s.unknown(name)
		}
	}
	return extra, nil
}

func (s *schema) unknown(name string) error {
	return fmt.Errorf("there is no argument %q%s", name, source.Suggest(name, slices.Clone(s.names)))
}

// Params returns the parameters of an argument struct.
func Params[A any]() []Param { return schemaOf(reflect.TypeFor[A]()).params }

// ArgError is an argument whose value does not fit.
type ArgError struct {
	Name  string
	Line  int // in the file that gave it, or 0
	Value any
	Err   error
}

func (e *ArgError) Error() string {
	shown := []rune(value.Show(e.Value))
	if len(shown) > 80 {
		shown = append(shown[:77], '.', '.', '.')
	}
	return fmt.Sprintf("%q is %s, %v", e.Name, string(shown), e.Err)
}

func (e *ArgError) Unwrap() error { return e.Err }
