package thorium

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
)

// A list or set keeps its newest items, up to so many and about so many bytes.
const maxItems, maxBytes = 10_000, 4 << 20

const statusTags = "salt/beacon/*/status/*"

// Functions returns the functions of a Thorium tree. Each returns whether its state holds.
var Functions = sync.OnceValue(func() fn.Table[*State] {
	return fn.NewTable([]*fn.Func[*State]{
		fn.New("reg.list", "Add chosen fields of each matching event to a list.", regList),
		fn.New("reg.set", "Add a field of each matching event to a set.", regSet),
		fn.New("reg.mean", "Keep the mean of a field of the matching events.", regMean),
		fn.New("reg.clear", "Empty a register.", regClear),
		fn.New("reg.delete", "Remove a register.", regDelete),
		fn.New("status.reg", "Keep each minion's last status beacon in the register status.", statusReg),
		fn.New("file.save", "Write the registers to a file as JSON.", fileSave),
	}, checkFunctions(), calcFunctions(), actionFunctions())
})

type nameArgs struct {
	Name string `arg:"name,required" doc:"The register."`
}

type fieldArgs struct {
	nameArgs
	Add   string  `arg:"add,required" doc:"The field of the event's data."`
	Match pattern `arg:"match,required" doc:"Glob or regular expression for the tags."`
}

type listArgs struct {
	nameArgs
	Add   fn.Names `arg:"add,required" doc:"The fields of the event's data."`
	Match pattern  `arg:"match,required" doc:"Glob or regular expression for the tags."`
	Stamp bool     `arg:"stamp" doc:"Add the event's time to each item."`
	Prune int      `arg:"prune" doc:"Keep only so many of the newest items."`
}

func (s *State) matching(p pattern) (events []*event, err error) {
	for i := range s.events {
		matched, err := p.matches(s.events[i].Tag)
		if err != nil {
			return nil, fmt.Errorf("the tag of the event %d: %w", s.events[i].Seq, err)
		}
		if matched {
			events = append(events, &s.events[i])
		}
	}
	return events, nil
}

// items returns a register's list. It makes one, in the place of a register of another kind too.
func (s *State) items(name string) []any {
	items, isList := value.Items(s.read(name).Get("val"))
	if !isList {
		s.rows[Key(name)] = value.NewDict("val", value.NewList())
	}
	return items
}

// extend adds to a register's list, and drops the oldest items beyond its limits.
func (s *State) extend(name string, added []any, limit int, cause record.Cause) {
	if len(added) == 0 {
		return
	}
	items := slices.Concat(s.items(name), added)
	first := len(items)
	for size := 0; first > 0 && len(items)-first < limit; first-- {
		size += value.Weight(items[first-1], maxBytes)
		if size > maxBytes && first < len(items) {
			break
		}
	}
	s.rows[Key(name)] = value.NewDict("val", value.NewList(items[first:]...))
	s.appended[Key(name)] += len(added)
	s.changed(name, cause)
}

func regList(_ context.Context, s *State, a listArgs) (bool, error) {
	s.items(a.Name)
	var added []any
	var cause record.Cause
	events, err := s.matching(a.Match)
	if err != nil {
		return false, err
	}
	for _, event := range events {
		item := value.NewDict()
		for _, key := range a.Add {
			if v, ok := event.fields().Lookup(key); ok {
				item.Set(key, value.MarkAll(v, value.Event))
			}
		}
		if a.Stamp && item.Len() > 0 {
			item.Set("time", event.Data.Get("_stamp"))
		}
		added, cause = append(added, item), event.effect
	}
	if a.Prune <= 0 || a.Prune > maxItems {
		a.Prune = maxItems
	}
	s.extend(a.Name, added, a.Prune, cause)
	return true, nil
}

func regSet(_ context.Context, s *State, a fieldArgs) (bool, error) {
	items := s.items(a.Name)
	events, err := s.matching(a.Match)
	if err != nil {
		return false, err
	}
	if events == nil {
		return true, nil
	}
	members := make(map[string]bool, len(items))
	for _, item := range items {
		members[value.Repr(item)] = true
	}
	var added []any
	var cause record.Cause
	for _, event := range events {
		v := event.fields().Get(a.Add)
		if v == nil {
			v = "None"
		}
		v = value.MarkAll(v, value.Event)
		if !members[value.Repr(v)] {
			members[value.Repr(v)], added, cause = true, append(added, v), event.effect
			s.changes.Set(a.Add, v)
		}
	}
	s.extend(a.Name, added, maxItems, cause)
	return true, nil
}

func emptyMean() *value.Dict { return value.NewDict("val", 0, "total", 0, "count", 0) }

// numberOf reads a number, which an event may have sent as text.
func numberOf(v any) (float64, bool) {
	number, err := fn.Convert[float64](v)
	return number, v != nil && err == nil && !math.IsNaN(number) && !math.IsInf(number, 0)
}

// plain returns a whole number as an integer.
func plain(number float64) any {
	if number == math.Trunc(number) && math.Abs(number) < 1<<53 {
		return int64(number)
	}
	return number
}

func regMean(_ context.Context, s *State, a fieldArgs) (bool, error) {
	if !s.read(a.Name).Has("count") {
		s.rows[Key(a.Name)] = emptyMean()
	}
	events, err := s.matching(a.Match)
	if err != nil {
		return false, err
	}
	for _, event := range events {
		total, _ := value.Number(s.rows[Key(a.Name)].Get("total"))
		count, _ := value.Number(s.rows[Key(a.Name)].Get("count"))
		if number, ok := numberOf(event.fields().Get(a.Add)); ok && !math.IsInf(total+number, 0) {
			s.rows[Key(a.Name)] = value.NewDict("val", plain((total+number)/(count+1)), "total", plain(total+number), "count", plain(count+1))
			s.changed(a.Name, event.effect)
		}
	}
	return true, nil
}

func regClear(_ context.Context, s *State, a nameArgs) (bool, error) {
	register := s.rows[Key(a.Name)]
	switch {
	case !value.Truth(register.Get("val")) && !value.Truth(register.Get("count")):
		return true, nil
	case register.Has("count"):
		s.rows[Key(a.Name)] = emptyMean()
	case register.Dict("val") != nil:
		s.rows[Key(a.Name)] = value.NewDict("val", value.NewDict())
	default:
		s.rows[Key(a.Name)] = value.NewDict("val", value.NewList())
	}
	s.changed(a.Name, s.news.cause)
	return true, nil
}

func regDelete(ctx context.Context, s *State, a nameArgs) (bool, error) {
	defer delete(s.rows, Key(a.Name))
	return regClear(ctx, s, a)
}

type labelArgs struct {
	Name string `arg:"name,required" doc:"A label."`
}

func statusReg(_ context.Context, s *State, _ labelArgs) (bool, error) {
	const maxStatus = 64 << 10
	minions := s.read("status").Dict("val")
	events, err := s.matching(patternOf(statusTags))
	if err != nil {
		return false, err
	}
	if minions == nil || events != nil {
		minions = minions.Clone()
		s.rows[Key("status")] = value.NewDict("val", minions)
	}
	for _, event := range events {
		if event.Sender == "" {
			continue
		}
		status := value.NewDict()
		if data := event.Data.Dict("data"); data != nil && value.Weight(data, maxStatus) <= maxStatus {
			status, _ = value.MarkAll(data, value.Event).(*value.Dict)
		}
		status.Delete("id")
		status.Set("recv_time", float64(event.Time)/1e6)
		minions.Set(event.Sender, status)
		s.changes.Set(event.Sender, true)
		s.changed("status", event.effect)
	}
	return true, nil
}

type saveArgs struct {
	Name string     `arg:"name,required" doc:"An absolute path, or a name below thorium/saves in the cachedir."`
	_    fn.Ignores `arg:"filter"`
}

func fileSave(_ context.Context, s *State, a saveArgs) (bool, error) {
	if a.Name == "" {
		return false, fmt.Errorf("the name is %q, want a file's", a.Name)
	}
	s.saves[a.Name] = value.JSON{}.Format(value.Mask(named(s.rows)))
	return true, nil
}
