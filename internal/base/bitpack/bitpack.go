// Package bitpack stores elements narrower than a byte side by side, as files hold them.
package bitpack

import "encoding/binary"

const lowHalves = 0x0f0f0f0f0f0f0f0f

// Size returns the bytes that n elements of that many bits take in a file.
func Size(n uint64, bits int) uint64 {
	return n/8*uint64(bits) + (n%8*uint64(bits)+7)/8
}

// Pack joins the low bits of each byte into one stream, least significant bit
// first, padded with zeros to a whole byte. Wider elements stay as they are.
func Pack(elements []byte, bits int) []byte {
	if bits >= 8 {
		return elements
	}
	packed := make([]byte, 0, Size(uint64(len(elements)), bits))
	for ; bits == 4 && len(elements) >= 8; elements = elements[8:] { // quantized models have billions
		x := binary.LittleEndian.Uint64(elements) & lowHalves
		x = (x | x>>4) & 0x00ff00ff00ff00ff
		x = (x | x>>8) & 0x0000ffff0000ffff
		packed = binary.LittleEndian.AppendUint32(packed, uint32(x|x>>16))
	}
	var pending, count uint
	for _, e := range elements {
		pending |= uint(e) & (1<<bits - 1) << count
		if count += uint(bits); count >= 8 {
			packed = append(packed, byte(pending))
			pending, count = pending>>8, count-8
		}
	}
	if count > 0 {
		packed = append(packed, byte(pending))
	}
	return packed
}

// Unpack undoes Pack, extending the sign of signed elements. It reports
// whether the padding is zero.
func Unpack(elements, packed []byte, bits int, signed bool) bool {
	for ; bits == 4 && len(elements) >= 8; elements, packed = elements[8:], packed[4:] {
		x := uint64(binary.LittleEndian.Uint32(packed))
		x = (x | x<<16) & 0x0000ffff0000ffff
		x = (x | x<<8) & 0x00ff00ff00ff00ff
		x = (x | x<<4) & lowHalves
		if signed {
			x |= x & 0x0808080808080808 * (0xf0 / 8)
		}
		binary.LittleEndian.PutUint64(elements, x)
	}
	var pending, count uint
	for i := range elements {
		if count < uint(bits) {
			pending |= uint(packed[0]) << count
			packed, count = packed[1:], count+8
		}
		top := byte(pending) << (8 - bits)
		if signed {
			elements[i] = byte(int8(top) >> (8 - bits))
		} else {
			elements[i] = top >> (8 - bits)
		}
		pending, count = pending>>bits, count-uint(bits)
	}
	return pending == 0
}
