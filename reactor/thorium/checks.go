package thorium

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
)

// comparison is a relation, and the results of value.Compare for which it holds.
type comparison struct {
	name, words string
	orders      []int
}

var comparisons = []comparison{
	{"lt", "less than", []int{-1}}, {"lte", "at most", []int{-1, 0}}, {"eq", "equal to", []int{0}},
	{"gte", "at least", []int{0, 1}}, {"gt", "greater than", []int{1}}, {"ne", "other than", []int{-1, 1}},
}

func (c comparison) holds(a, b any) (bool, error) {
	if c.name == "eq" || c.name == "ne" {
		return value.Equal(a, b) == (c.name == "eq"), nil
	}
	order, err := value.Compare(a, b)
	return err == nil && slices.Contains(c.orders, max(-1, min(order, 1))), err
}

type compareArgs struct {
	nameArgs
	Value any `arg:"value,required" doc:"What to compare with."`
}

type lengthArgs struct {
	nameArgs
	Value int64 `arg:"value,required" doc:"A number of items."`
}

func checkFunctions() []*fn.Func[*State] {
	functions := []*fn.Func[*State]{
		fn.New("check.contains", "Hold if a register has a value, or has it so often.", checkContains),
		fn.New("check.event", "Hold if an event of this pass has a matching tag.", checkEvent),
		fn.New("timer.hold", "Hold once each time that so long has passed.", timerHold),
	}
	for _, c := range comparisons {
		functions = append(functions,
			fn.New("check."+c.name, "Hold if a register is "+c.words+" a value.", func(_ context.Context, s *State, a compareArgs) (bool, error) {
				if register := s.read(a.Name); register != nil {
					return c.holds(register.Get("val"), a.Value)
				}
				return false, nil
			}),
			fn.New("check.len_"+c.name, "Hold if a register's length is "+c.words+" a value.", func(_ context.Context, s *State, a lengthArgs) (bool, error) {
				if register := s.read(a.Name); register != nil {
					return c.holds(int64(len(membersOf(register))), a.Value)
				}
				return false, nil
			}))
	}
	return functions
}

// membersOf returns the items of a register's list, or the keys of its map.
func membersOf(register *value.Dict) []any {
	if items, isList := value.Items(register.Get("val")); isList {
		return items
	}
	return register.Dict("val").Keys()
}

type containsArgs struct {
	compareArgs
	Less    *int64 `arg:"count_lt" doc:"Hold if it is there fewer times than this."`
	AtMost  *int64 `arg:"count_lte" doc:"Hold if it is there at most so often."`
	Exactly *int64 `arg:"count_eq" doc:"Hold if it is there just so often."`
	AtLeast *int64 `arg:"count_gte" doc:"Hold if it is there at least so often."`
	More    *int64 `arg:"count_gt" doc:"Hold if it is there more often than this."`
	Not     *int64 `arg:"count_ne" doc:"Hold unless it is there just so often."`
}

func checkContains(_ context.Context, s *State, a containsArgs) (bool, error) {
	register := s.read(a.Name)
	var count int64
	for _, item := range membersOf(register) {
		if value.Equal(item, a.Value) {
			count++
		}
	}
	counted := false
	for i, bound := range []*int64{a.Less, a.AtMost, a.Exactly, a.AtLeast, a.More, a.Not} {
		if bound != nil {
			if holds, err := comparisons[i].holds(count, *bound); !holds {
				return false, err
			}
			counted = true
		}
	}
	return register != nil && (counted || count > 0), nil
}

type eventArgs struct {
	Name pattern `arg:"name,required" doc:"Glob or regular expression for the tags."`
}

func checkEvent(_ context.Context, s *State, a eventArgs) (bool, error) {
	events, err := s.matching(a.Name)
	for _, event := range events {
		s.learn(news{s.stamp, event.effect})
	}
	return events != nil, err
}

type holdArgs struct {
	labelArgs
	Length time.Duration `arg:"seconds,required" doc:"How long to wait."`
}

// timerHold is news of its own only where nothing that it requires has any. Else it delays theirs.
func timerHold(_ context.Context, s *State, a holdArgs) (bool, error) {
	key, now := "timer/"+a.Name, s.now.UnixMicro()
	began := s.note(key)
	holds := began != 0 && now-began > a.Length.Microseconds()
	if began == 0 || began > now || holds {
		s.notes.Set(key, now)
	}
	if holds && s.news.at == 0 {
		s.news.at = s.stamp
	}
	return holds, nil
}

type calcArgs struct {
	nameArgs
	Count int `arg:"num,required" doc:"How many of the newest items to use."`
	boundArgs
}

type boundArgs struct {
	Minimum float64 `arg:"minimum" doc:"Hold only if the answer is at least this, unless it is 0."`
	Maximum float64 `arg:"maximum" doc:"Hold only if the answer is at most this, unless it is 0."`
	Field   string  `arg:"ref" doc:"The field of each item that has the number."`
}

type operatorArgs struct {
	nameArgs
	Count    int    `arg:"num,required" doc:"How many of the newest items to use."`
	Operator string `arg:"oper,required" doc:"The name of another calc function, such as add."`
	boundArgs
}

var operators = []string{"add", "mul", "mean", "median", "median_low", "median_high", "median_grouped", "mode"}

func calcFunctions() []*fn.Func[*State] {
	functions := []*fn.Func[*State]{fn.New("calc.calc", "Hold if a figure of a register's newest numbers is within bounds.", calc)}
	for _, operator := range operators {
		doc := "Hold if the " + strings.NewReplacer("add", "sum", "mul", "product").Replace(operator) + " of a register's newest numbers is within bounds."
		functions = append(functions, fn.New("calc."+operator, doc, func(ctx context.Context, s *State, a calcArgs) (bool, error) {
			return calc(ctx, s, operatorArgs{a.nameArgs, a.Count, operator, a.boundArgs})
		}))
	}
	return functions
}

func calc(_ context.Context, s *State, a operatorArgs) (bool, error) {
	if !slices.Contains(operators, a.Operator) {
		return false, fmt.Errorf("oper is %q, which is no calc function%s", a.Operator, source.Suggest(a.Operator, operators))
	}
	var numbers []float64
	for _, item := range slices.Backward(membersOf(s.read(a.Name))) {
		if len(numbers) >= a.Count {
			break
		}
		if fields, isMap := item.(*value.Dict); isMap && a.Field != "" {
			item = fields.Get(a.Field)
		} else if isMap && fields.Len() == 1 {
			item = fields.Entries()[0].Value
		}
		if number, ok := numberOf(item); ok {
			numbers = append(numbers, number)
		}
	}
	if numbers == nil {
		return false, nil
	}
	answer := figure(a.Operator, numbers)
	s.changes = value.NewDict("Number of values", len(numbers), "Operator", a.Operator, "Answer", plain(answer))
	return (a.Minimum == 0 || answer >= a.Minimum) && (a.Maximum == 0 || answer <= a.Maximum), nil
}

// figure computes as Python's statistics module does. There is at least one number.
func figure(operator string, numbers []float64) float64 {
	sum, product, counts := 0.0, 1.0, map[float64]int{}
	for _, number := range numbers {
		sum, product = sum+number, product*number
		counts[number]++
	}
	n, sorted := len(numbers), slices.Sorted(slices.Values(numbers))
	low, high := sorted[(n-1)/2], sorted[n/2]
	switch operator {
	case "add":
		return sum
	case "mul":
		return product
	case "mean":
		return sum / float64(n)
	case "median":
		return (low + high) / 2
	case "median_low":
		return low
	case "median_high":
		return high
	case "median_grouped":
		return high - 0.5 + (float64(n)/2-float64(slices.Index(sorted, high)))/float64(counts[high])
	}
	return slices.MaxFunc(numbers, func(a, b float64) int { return counts[a] - counts[b] })
}
