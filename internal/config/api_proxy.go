package config

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"go.yaml.in/yaml/v3"
)

// TrustedProxy lets a proxy that has signed a person in say who they are.
type TrustedProxy struct {
	// Addresses are the only peers whose headers are believed.
	Addresses    []AddressRange `yaml:"addresses"`
	UserHeader   string         `yaml:"user_header"`
	GroupsHeader string         `yaml:"groups_header"`
	// Grants are tried in order. Whoever fits none is refused.
	Grants []Grant `yaml:"grants"`
}

// Grant gives a role to a user, to a group, or with the user "*" to everyone whom the proxy lets through.
type Grant struct {
	User      string   `yaml:"user"`
	Group     string   `yaml:"group"`
	Role      Role     `yaml:"role"`
	Customers []string `yaml:"customers"`
}

// UnmarshalYAML refuses a bare "customers:", as that of a token does.
func (g *Grant) UnmarshalYAML(node *yaml.Node) error {
	return decodeWithCustomers(node, g, &g.Customers)
}

// AddressRange is an IP address, or a network in CIDR notation.
type AddressRange struct{ Prefix netip.Prefix }

// UnmarshalText implements encoding.TextUnmarshaler.
func (r *AddressRange) UnmarshalText(text []byte) (err error) {
	if address, err := netip.ParseAddr(string(text)); err == nil {
		r.Prefix = netip.PrefixFrom(address.Unmap(), address.Unmap().BitLen())
		return nil
	}
	if r.Prefix, err = netip.ParsePrefix(string(text)); err != nil {
		return fmt.Errorf("%q is neither an IP address nor a network such as 10.1.0.0/24", text)
	}
	if r.Prefix.Bits() == 0 {
		return fmt.Errorf("%s would let anyone claim any name: list only the proxy's addresses", text)
	}
	return nil
}

func (p *TrustedProxy) validate(allowAnonymous bool) error {
	const key = "api.trusted_proxy"
	switch {
	case p == nil:
		return nil
	case allowAnonymous:
		return invalid("api.allow_anonymous", "would make %s pointless: remove one of the two", key)
	case len(p.Addresses) == 0:
		return invalid(key+".addresses", "is required: list the addresses that the proxy connects from, such as [10.1.0.5]")
	case len(p.Grants) == 0:
		return invalid(key+".grants", `is required: say who may do what, such as [{user: "*", role: read}]`)
	}
	err := required(key+".user_header", p.UserHeader, "X-Forwarded-User")
	for i, grant := range p.Grants {
		err = cmp.Or(err, grant.validate(itemKey(key+".grants", i), p.GroupsHeader != ""))
	}
	return err
}

func (g Grant) validate(key string, groupsKnown bool) error {
	switch {
	case (g.User == "") == (g.Group == ""):
		return invalid(key, "needs either user or group")
	case g.Group != "" && !groupsKnown:
		return invalid(key+".group", "needs api.trusted_proxy.groups_header, such as X-Forwarded-Groups")
	case g.Customers != nil && len(g.Customers) == 0, slices.Contains(g.Customers, ""):
		return invalid(key+".customers", "is empty or has an empty id: list the customers, or remove the key to allow all")
	}
	return oneOf(key+".role", g.Role, RoleRead, RoleOperate)
}
