package server

import (
	"crypto/subtle"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/arrowfit/arrowfit/internal/option"
)

// TokenVariable is the environment variable from which the command line takes Options.Token.
const TokenVariable = "ARROWFIT_SERVE_TOKEN" //nolint:gosec // the name of a credential, not one

// The flags that errors name.
const (
	listenField               option.Field = "Listen"
	allowUnauthenticatedField option.Field = "AllowUnauthenticated"
)

// resolveAddress refuses an address that other machines can reach, unless options protect or allow it.
func resolveAddress(options Options) (*net.TCPAddr, error) {
	address, err := net.ResolveTCPAddr("tcp", options.Address)
	if err != nil {
		return nil, option.Errorf("%s %q: give a host and a port, such as 127.0.0.1:8080 (%w)", listenField, options.Address, err)
	}
	if !address.IP.IsLoopback() && options.Token == "" && !options.AllowUnauthenticated {
		return nil, option.Errorf("%s %q is not a loopback address: set %s to the bearer token that clients must send, or pass %s",
			listenField, options.Address, TokenVariable, allowUnauthenticatedField)
	}
	return address, nil
}

// crossOriginProtection trusts no other origin.
var crossOriginProtection http.CrossOriginProtection

// authorize checks the token, if there is one. Otherwise it refuses what a web page can make a browser send.
func (s *Server) authorize(r *http.Request) error {
	if s.options.Token != "" {
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		if !strings.EqualFold(scheme, "Bearer") || subtle.ConstantTimeCompare([]byte(strings.TrimSpace(token)), []byte(s.options.Token)) == 0 {
			return newStatusError(http.StatusUnauthorized, "the header Authorization: Bearer TOKEN is absent, or has the wrong token")
		}
		return nil
	}
	if err := crossOriginProtection.Check(r); err != nil {
		return newStatusError(http.StatusForbidden, "%v", err)
	}
	if !s.options.AllowUnauthenticated && !s.isLoopbackHost(r.Host) {
		return newStatusError(http.StatusForbidden, "the Host header %.100q is not a loopback name, as in DNS rebinding: "+
			"use localhost or 127.0.0.1, or behind a proxy set %s or pass %s", r.Host, TokenVariable, allowUnauthenticatedField)
	}
	return nil
}

// isLoopbackHost also accepts the name that the server was told to listen on.
func (s *Server) isLoopbackHost(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	if address, err := netip.ParseAddr(host); err == nil {
		return address.Unmap().IsLoopback()
	}
	return strings.EqualFold(host, "localhost") || strings.EqualFold(host, (&url.URL{Host: s.options.Address}).Hostname())
}
