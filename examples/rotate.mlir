hw.module @rotations(in %x: i4, out constant: i4, out twice: i4) {
  %nine = hw.constant 9 : i4
  %constant = toy.rotate %nine by 1 : i4
  %once = toy.rotate %x by 1 : i4
  %twice = toy.rotate %once by 2 : i4
  hw.output %constant, %twice : i4, i4
}
