package requests

import "crypto/aes"

// Recognizes reports whether a ciphertext begins as one that an accepted minion has made. It proves nothing about the rest, but
// lets the door keep strangers from taking the memory for a large request.
func (s *Service) Recognizes(start []byte) bool {
	var scratch [aes.BlockSize]byte
	s.minions.mu.RLock()
	defer s.minions.mu.RUnlock()
	for _, m := range s.minions.byID {
		if m.keys.Session.MayOpen(start, &scratch) || m.keys.AES.MayOpen(start, &scratch) {
			return true
		}
	}
	return false
}
