package mlir

// alias is what "#name = ..." or "!name = ..." defines. Aliases of aliases can
// stand for an exponentially large or deep tree, so each knows its measure.
type alias struct {
	value       Attr
	size, depth int
}

// locationAlias may be used before it is defined, and is filled in then.
type locationAlias struct {
	Location
	defined  bool
	firstUse Pos
}

func (p *Parser) aliasDefinition(sigil byte) {
	pos, start := p.Pos(), p.offset
	name := string(sigil) + p.sigilName(sigil, "an alias")
	if _, ok := p.aliases[name]; ok {
		panic(Errorf(pos, "%s is defined twice", name))
	}
	p.Expect("=")
	p.expansion, p.deepest = 0, 0
	var value Attr
	if sigil == '!' {
		value = p.Type()
	} else if loc := p.optionalLocation(); loc != nil {
		target := p.locationAlias(name[1:], pos)
		target.Location, target.defined = *loc, true
		value = &Struct{Name: "loc"}
	} else {
		value = p.Attr()
	}
	size := p.offset - start + p.expansion
	if limit := max(len(p.text), 1<<16); size > limit {
		panic(Errorf(pos, "%s expands to more than the limit of %d bytes", name, limit))
	}
	p.aliases[name] = alias{value, size, p.deepest}
}

func (p *Parser) useAlias(pos Pos, name string) Attr {
	a, ok := p.aliases[name]
	if !ok {
		panic(Errorf(pos, "%s is not defined", name))
	}
	p.reach(p.depth + a.depth)
	// Outside aliases, too, a few bytes of text must not stand for a tree without bound.
	const expansionPerByte = 256
	if p.expansion += a.size; p.expansion/expansionPerByte > max(len(p.text), 1<<16) {
		panic(Errorf(pos, "aliases expand to more than %d times the size of the file", expansionPerByte))
	}
	return a.value
}

func (p *Parser) locationAlias(name string, pos Pos) *locationAlias {
	if p.locations[name] == nil {
		p.locations[name] = &locationAlias{firstUse: pos}
	}
	return p.locations[name]
}

func (p *Parser) checkLocations() {
	var first *Error
	for name, a := range p.locations {
		at := a.firstUse
		if !a.defined && (first == nil || at.Line < first.Pos.Line || at.Line == first.Pos.Line && at.Col < first.Pos.Col) {
			first = Errorf(at, "location #%s is not defined", name)
		}
	}
	if first != nil {
		panic(first)
	}
}

// optionalLocation parses loc(...), or returns nil.
func (p *Parser) optionalLocation() *Location {
	if !p.Accept("loc") {
		return nil
	}
	p.Expect("(")
	loc := p.location()
	p.Expect(")")
	return loc
}

func (p *Parser) location() *Location {
	defer p.nest()()
	switch pos := p.Pos(); {
	case p.Peek() == '#':
		return &p.locationAlias(p.sigilName('#', "a location"), pos).Location
	case p.Peek() == '"':
		return p.namedLocation()
	case p.Accept("callsite"):
		p.Expect("(")
		callee := p.location()
		p.Expect("at")
		p.location()
		p.Expect(")")
		return callee
	case p.Accept("fused"):
		return p.fusedLocation()
	case !p.Accept("unknown"):
		p.Expected("a location")
	}
	return &Location{}
}

// namedLocation parses "name", "name"(location), or "file":line:col with an optional end.
func (p *Parser) namedLocation() *Location {
	name, loc := p.quoted(), Location{}
	if !p.Accept(":") {
		if p.Accept("(") {
			loc = *p.location()
			p.Expect(")")
		}
		loc.Name = name
		return &loc
	}
	coordinate := func() int { return int(p.integer(p.number(), "si32")) }
	loc.File, loc.Line = name, coordinate()
	if p.Accept(":") {
		loc.Col = coordinate()
	}
	if p.Accept("to") {
		if isDigit(p.Peek()) {
			coordinate()
		}
		p.Expect(":")
		coordinate()
	}
	return &loc
}

func (p *Parser) fusedLocation() *Location {
	if p.Peek() == '<' {
		p.SkipBrackets()
	}
	fused := &Location{}
	p.List("[", "]", func() {
		part := p.location()
		if fused.Name == "" {
			fused.Name = part.Name
		}
		if fused.File == "" {
			fused.File, fused.Line, fused.Col = part.File, part.Line, part.Col
		}
	})
	return fused
}
