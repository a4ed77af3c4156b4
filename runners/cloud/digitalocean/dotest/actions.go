package dotest

import (
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
)

// action is done once it has been asked for twice.
type action struct {
	droplet *droplet
	kind    string
	looks   int
}

// Actions returns each action that was accepted, as "TYPE NAME".
func (s *Server) Actions() (accepted []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, a := range s.actions {
		accepted = append(accepted, a.kind+" "+a.droplet.name)
	}
	return accepted
}

func (s *Server) act(w http.ResponseWriter, r *http.Request) {
	var body struct{ Type string }
	i := slices.IndexFunc(s.droplets, func(d *droplet) bool { return strconv.Itoa(d.id) == r.PathValue("id") })
	switch {
	case i < 0:
		refuse(w, http.StatusNotFound, "The resource you requested could not be found.")
	case json.NewDecoder(r.Body).Decode(&body) != nil || !slices.Contains([]string{"power_on", "shutdown", "reboot"}, body.Type):
		refuse(w, http.StatusUnprocessableEntity, "The specified action type is not available.")
	case s.droplets[i].off != (body.Type == "power_on"):
		refuse(w, http.StatusUnprocessableEntity, "Droplet is not in a state for this action.")
	default:
		s.droplets[i].off = body.Type == "shutdown"
		s.actions = append(s.actions, &action{droplet: s.droplets[i], kind: body.Type})
		answer(w, http.StatusCreated, object{"action": object{"id": len(s.actions), "type": body.Type, "status": "in-progress"}})
	}
}

func (s *Server) progress(w http.ResponseWriter, r *http.Request) {
	id, _ := strconv.Atoi(r.PathValue("action"))
	if id < 1 || id > len(s.actions) {
		refuse(w, http.StatusNotFound, "The resource you requested could not be found.")
		return
	}
	a, status := s.actions[id-1], "completed"
	a.looks++
	if a.looks < 2 {
		status = "in-progress"
	}
	answer(w, http.StatusOK, object{"action": object{"id": id, "type": a.kind, "status": status}})
}
