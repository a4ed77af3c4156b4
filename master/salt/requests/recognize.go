package requests

import "crypto/aes"

// Recognizes reports whether a ciphertext begins as one that an accepted minion has made. It proves nothing about the rest, but
// lets the door keep strangers from taking the memory for a large request.
func (s *Service) Recognizes(start []byte) bool {
	return s.minions.mayOpen(start) || s.challenged.mayOpen(start)
}

func (t *minions) mayOpen(start []byte) bool {
	var scratch [aes.BlockSize]byte
	t.mu.RLock()
	defer t.mu.RUnlock()
	for _, m := range t.byID {
		if m.keys.Session.MayOpen(start, &scratch) || m.keys.AES.MayOpen(start, &scratch) {
			return true
		}
	}
	return false
}
