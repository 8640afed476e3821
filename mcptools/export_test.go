package mcptools

import "time"

// Age makes a refresh due, as the passing of a list's lifetime would.
func (s *Server) Age() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range s.pool.peers.Values() {
		p.mu.Lock()
		p.dueAt = time.Now()
		p.mu.Unlock()
	}
}
