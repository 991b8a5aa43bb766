package compare

import (
	"encoding/binary"
	"hash/maphash"
)

// A day can hold millions of orders. These containers have no pointer for each element, so they cost the collector
// nothing to scan, and they grow without copying what they hold.

const chunkLength = 1 << 12

// chunked is a list whose first index is 1, so that 0 can mean none.
type chunked[T any] struct {
	chunks []*[chunkLength]T
	last   uint32
}

func (c *chunked[T]) at(index uint32) *T { return &c.chunks[index/chunkLength][index%chunkLength] }

func (c *chunked[T]) add(value T) uint32 {
	c.last++
	if int(c.last/chunkLength) == len(c.chunks) {
		c.chunks = append(c.chunks, new([chunkLength]T))
	}
	*c.at(c.last) = value
	return c.last
}

// text is a string's place in texts. Zero is the empty string.
type text uint32

// A place is a block's number and an offset in units of textAlignment, which reaches 16 GiB.
const (
	textAlignment  = 4
	textOffsetBits = 14
	textBlockBytes = textAlignment << textOffsetBits
)

type texts struct{ blocks [][]byte }

func (t *texts) add(value string) text {
	if value == "" {
		return 0
	}
	size := binary.MaxVarintLen32 + len(value) + textAlignment
	if len(t.blocks) == 0 || len(t.blocks[len(t.blocks)-1])+size > textBlockBytes {
		t.blocks = append(t.blocks, make([]byte, textAlignment, max(textBlockBytes, textAlignment+size)))
	}
	number := len(t.blocks) - 1
	block := t.blocks[number]
	place := text(number<<textOffsetBits | len(block)/textAlignment)
	block = append(binary.AppendUvarint(block, uint64(len(value))), value...)
	t.blocks[number] = block[:(len(block)+textAlignment-1)/textAlignment*textAlignment]
	return place
}

func (t *texts) bytes(place text) []byte {
	if place == 0 {
		return nil
	}
	rest := t.blocks[place>>textOffsetBits][place%(1<<textOffsetBits)*textAlignment:]
	length, header := binary.Uvarint(rest)
	return rest[header:][:length]
}

func (t *texts) get(place text) string { return string(t.bytes(place)) }

// order is all that is known under one order key.
type order struct {
	key, customer text
	// marks is the index of the first of a linked list.
	marks uint32
	// watched says that more is being read about this order.
	watched bool
}

// orders finds an order by its key, with open addressing.
type orders struct {
	chunked[order]
	texts texts
	seed  maphash.Seed
	slots []uint32
}

func newOrders() orders { return orders{seed: maphash.MakeSeed(), slots: make([]uint32, 1<<8)} }

func (o *orders) slot(key string) *uint32 {
	mask := uint64(len(o.slots) - 1)
	for i := maphash.String(o.seed, key); ; i++ {
		if slot := &o.slots[i&mask]; *slot == 0 || string(o.texts.bytes(o.at(*slot).key)) == key {
			return slot
		}
	}
}

// find returns nil for an order that is not there.
func (o *orders) find(key string) *order {
	if index := *o.slot(key); index != 0 {
		return o.at(index)
	}
	return nil
}

func (o *orders) ensure(key, customer string) *order {
	if int(o.last) > len(o.slots)/3*2 {
		o.slots = make([]uint32, 2*len(o.slots))
		for index := uint32(1); index <= o.last; index++ {
			*o.slot(o.texts.get(o.at(index).key)) = index
		}
	}
	slot := o.slot(key)
	if *slot == 0 {
		*slot = o.add(order{key: o.texts.add(key)})
	}
	found := o.at(*slot)
	if found.customer == 0 {
		found.customer = o.texts.add(customer)
	}
	return found
}

func (o *orders) all(yield func(*order) bool) {
	for index := uint32(1); index <= o.last && yield(o.at(index)); index++ {
	}
}
