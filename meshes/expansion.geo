// The channel |y| < 1 from x = -6, which opens at x = 0 into |y| < 3 and ends at x = 100. The halves
// are mirror images, as any asymmetry of the mesh would unfold the flow's pitchfork.

before = 7; // Cells along the narrow channel.
after = 28; // Cells along the wide one.
core = 4;   // Cells across 0 < y < 1.
step = 5;   // Cells across 1 < y < 3.

Point(1) = {-6, 0, 0};
Point(2) = {0, 0, 0};
Point(3) = {100, 0, 0};
Line(1) = {2, 1};
Line(2) = {2, 3};

// The tags of the upper half start at 10, and those of the lower half at 20.
For n In {10:20:10}
  side = n == 10 ? 1 : -1;
  Point(n) = {-6, side, 0};
  Point(n + 1) = {0, side, 0};
  Point(n + 2) = {100, side, 0};
  Point(n + 3) = {0, 3 * side, 0};
  Point(n + 4) = {100, 3 * side, 0};

  // Each line runs away from the corner, so that its cells grow from there.
  Line(n) = {n, 1};
  Line(n + 1) = {n + 1, 2};
  Line(n + 2) = {n + 2, 3};
  Line(n + 3) = {n + 1, n + 3};
  Line(n + 4) = {n + 2, n + 4};
  Line(n + 5) = {n + 1, n};
  Line(n + 6) = {n + 1, n + 2};
  Line(n + 7) = {n + 3, n + 4};
  Transfinite Curve{n:n + 2} = core + 1 Using Progression 2.4;
  Transfinite Curve{n + 3, n + 4} = step + 1 Using Progression 1.9;
  Transfinite Curve{1, n + 5} = before + 1 Using Progression 2;
  Transfinite Curve{2, n + 6, n + 7} = after + 1 Using Progression 1.22;

  Curve Loop(n) = {n + 5, n, -1, -(n + 1)};
  Curve Loop(n + 1) = {n + 1, 2, -(n + 2), -(n + 6)};
  Curve Loop(n + 2) = {n + 6, n + 4, -(n + 7), -(n + 3)};
  For k In {n:n + 2}
    Plane Surface(k) = {k};
    Transfinite Surface{k};
    Recombine Surface{k};
  EndFor
EndFor

Physical Curve("inlet") = {10, 20};
Physical Curve("outlet") = {12, 14, 22, 24};
Physical Curve("walls") = {13, 15, 17, 23, 25, 27};
Physical Surface("fluid") = {10:12, 20:22};
