package wire

import (
	"strings"

	"github.com/natronhq/natron/internal/lang/glob"
)

// The users of webhooks that came with no token.
const (
	SignedWebhook    = "webhook:signed"
	AnonymousWebhook = "webhook:anonymous"
)

// SignOnPrefix begins the names of the users and groups of single sign-on, so that none passes for another back end's or for an account.
const SignOnPrefix = "oidc:"

// User returns the name under which the holder's jobs and events are recorded.
func (c *Credential) User() string {
	if c.Token {
		return "token:" + c.Name
	}
	return c.Name
}

// Account returns a user's own name, whether or not they went through sudo.
func Account(user string) string { return strings.TrimPrefix(user, "sudo_") }

// MatchUser reports whether a glob matches a user or their account. None matches where there is no user.
func MatchUser(pattern, user string) bool {
	return user != "" && (glob.Match(pattern, user) || glob.Match(pattern, Account(user)))
}

// AnswersApproval reports whether a job approves or denies a step, and so needs its user's groups.
func (s *Spec) AnswersApproval() bool {
	return s.Kind == Runner && (s.Call.Fun == "orch.approve" || s.Call.Fun == "orch.deny")
}
