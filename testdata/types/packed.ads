-- Arrays that are packed, that count from below zero or by an enumeration; and a record whose size varies.
package Packed is
   type Kind is (A, B, C);
   type Bits is array (1 .. 10) of Boolean with Pack;
   type Around is array (-5 .. 5) of Integer;
   type By_Kind is array (Kind) of Long_Integer;
   type Fixed is record
      N : Around;
      E : By_Kind;
      B : Bits;
   end record;
   type Varying (Length : Natural) is record
      Text : String (1 .. Length);
   end record;
   One : Fixed;
   Other : Varying (4);
end Packed;
