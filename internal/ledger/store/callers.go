package store

import (
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/wire"
)

// CheckMinion refuses a caller unless it is a minion whose key is still the accepted one of its id.
func (s *State) CheckMinion(caller wire.Caller) error {
	if !caller.IsMinion() || caller.Key() == "" || s.Accepted(caller.Minion()) != caller.Key() {
		return wire.ErrRefused
	}
	return nil
}

// IsRepeat reports whether the number of a request that is not a minion's is in the log already.
func (s *State) IsRepeat(number wire.Number) bool {
	return s.LastSent("", number.Epoch).Counter >= number.Counter
}

// TokenEnded reports whether a caller holds a token that is no longer valid.
func (tx *Tx) TokenEnded(caller wire.Caller) bool {
	hash, ok := caller.Token()
	return ok && tx.Credential(hash, tx.Now) == nil
}

// CauseOf returns the cause of what a caller says that a job has sent. An operator can name any job, and a minion only
// one that was sent to it.
func (tx *Tx) CauseOf(caller wire.Caller, jid string) record.Cause {
	if jid == "" {
		return record.Cause{}
	}
	job, minion := tx.Job(jid), caller.Minion()
	if job != nil && (caller.IsOperator() || caller.IsMinion() && (job.Turns[minion] != nil || tx.Return(jid, minion) != nil)) {
		return job.Effect
	}
	return record.Cause{}
}

// UserOf returns the name under which a caller's events are recorded. A minion has none: it is their sender.
func (tx *Tx) UserOf(caller wire.Caller) string {
	hash, ok := caller.Token()
	if !ok {
		return caller.Name()
	}
	if credential := tx.Credential(hash, tx.Now); credential != nil {
		return credential.User()
	}
	return ""
}

// AppendBy is Append for a record that a user has asked for.
func (tx *Tx) AppendBy(user string, cause record.Cause, body record.Body) {
	tx.AppendRecord(&record.Record{User: user, Cause: cause, Body: body})
}

// AppendChange adds the event that tells of a user's change to a key, a token or a rule.
func (tx *Tx) AppendChange(user string, cause record.Cause, tag string, data *value.Dict) {
	data.Set("user", user)
	tx.AppendBy(user, cause, &record.Event{Name: tag, Fields: data})
}

// UserOfJob returns the user of a job, or "" if it is not kept.
func (s *State) UserOfJob(jid string) string {
	if job := s.Job(jid); job != nil {
		return job.Record.Spec.User
	}
	return ""
}
