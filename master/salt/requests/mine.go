package requests

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/master/intake"
	"github.com/natronhq/natron/minion/runtime"
)

// MineEntries returns the entries of a mine as Salt's minions send it, and as Salt's master stores it.
func MineEntries(data *value.Dict) map[string]record.MineEntry {
	entries := map[string]record.MineEntry{}
	for name, sent := range data.All() {
		entries[strings.ToValidUTF8(value.Str(name), "\uFFFD")] = mineEntry(sent)
	}
	return entries
}

// mineEntry unwraps a value that comes together with who may read it.
func mineEntry(sent any) record.MineEntry {
	wrapper, _ := sent.(*value.Dict)
	if !wrapper.Has("__saltmine_acl__") {
		return record.MineEntry{Value: value.Box{V: sent}}
	}
	return record.MineEntry{
		Value: value.Box{V: wrapper.Get("__data__")}, Readers: value.Box{V: wrapper.Get("allow_tgt")}, ReadersType: wrapper.Str("allow_tgt_type"),
	}
}

func (s *Service) mineSet(ctx context.Context, r *request) (any, error) {
	data := r.load.Dict("data")
	if data == nil {
		return s.answerOr(r, nil, false, errors.New(`its "data" is not a map`))
	}
	return s.changeMine(ctx, r, record.Mine{Clear: value.Truth(r.load.Get("clear")), Set: MineEntries(data)})
}

func (s *Service) mineDelete(ctx context.Context, r *request) (any, error) {
	return s.changeMine(ctx, r, record.Mine{Delete: r.load.Str("fun")})
}

func (s *Service) mineFlush(ctx context.Context, r *request) (any, error) {
	return s.changeMine(ctx, r, record.Mine{Clear: true})
}

func (s *Service) changeMine(ctx context.Context, r *request, change record.Mine) (any, error) {
	if err := s.services.Secrets.MaskMine(ctx, r.caller, change); err != nil {
		return nil, err
	}
	err := s.services.Mine.ChangeIf(r.caller, change, r.attempt().Once)
	return s.answerOr(r, true, errors.Is(err, intake.ErrRepeated), err)
}

func (s *Service) mineGet(ctx context.Context, r *request) (any, error) {
	query := runtime.MineQuery{
		Target: value.Box{V: r.load.Get("tgt")}, TargetType: cmp.Or(r.load.Str("tgt_type"), r.load.Str("expr_form"), "glob"), ByName: true,
	}
	var err error
	if names, isText := r.load.Get("fun").(string); isText {
		query.Names = slices.Compact(slices.Sorted(strings.SplitSeq(names, ",")))
		query.ByName = len(query.Names) > 1
	} else {
		query.Names, err = fn.Convert[[]string](r.load.Get("fun"))
	}
	var found *value.Dict
	if err == nil {
		found, err = s.services.Mine.Read(ctx, r.caller, query)
	}
	return s.answerOr(r, found, value.NewDict(), err)
}
