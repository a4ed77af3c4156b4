package store

import (
	"fmt"

	"github.com/natronhq/natron/internal/ledger/record"
)

// maxName bounds a name that the fold makes part of a row's key. It leaves room below boltfile.MaxKeySize for the rest
// of the key.
const maxName = 8 << 10

// checkNames refuses a record that would give a row a key which the checkpoint cannot hold. Such a row would fail every
// later checkpoint.
func checkNames(body record.Body) error {
	switch body := body.(type) {
	case *record.Key:
		return checkName(body, body.ID)
	case *record.Listener:
		return checkName(body, body.Name)
	case *record.Bookmark:
		return checkName(body, body.Name)
	case *record.Granted:
		return checkName(body, body.Credential.Hash)
	case *record.Delivery:
		return checkName(body, body.ID)
	case *record.Machine:
		return checkName(body, body.Name)
	case *record.RuleChange:
		return checkName(body, body.Name)
	case *record.ScheduleTurn:
		return checkName(body, body.Name)
	case *record.ThoriumPass:
		for _, change := range body.Changes {
			if err := checkName(body, change.Key); err != nil {
				return err
			}
		}
	}
	return nil
}

func checkName(body record.Body, name string) error {
	if name == "" || len(name) > maxName {
		return fmt.Errorf("the %s cannot be stored: its name %.40q has %d bytes, want 1 to %d", body.Kind(), name, len(name), maxName)
	}
	return nil
}
