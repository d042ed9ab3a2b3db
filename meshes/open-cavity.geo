// The channel [-1.2, 2.5] x [0, 0.5] over the cavity [0, 1] x [-1, 0]. The cells shrink towards the
// shear layer on y = 0, the cavity's lips, and the ends of the no-slip floor at x = -0.4 and 1.75.

above = 9;  // Cells across the channel.
below = 16; // Cells down the cavity.
mouth = 20; // Cells along the cavity.

// The channel is five blocks in a row, and the third lies over the cavity.
x[] = {-1.2, -0.4, 0, 1, 1.75, 2.5};
For k In {0:5}
  Point(10 + k) = {x[k], 0, 0};
  Point(20 + k) = {x[k], 0.5, 0};
  Line(30 + k) = {10 + k, 20 + k};
EndFor
For k In {0:4}
  Line(10 + k) = {10 + k, 11 + k};
  Line(20 + k) = {20 + k, 21 + k};
  Curve Loop(1 + k) = {10 + k, 31 + k, -(20 + k), -(30 + k)};
  Plane Surface(1 + k) = {1 + k};
EndFor

Point(1) = {0, -1, 0};
Point(2) = {1, -1, 0};
Line(1) = {12, 1};
Line(2) = {1, 2};
Line(3) = {13, 2};
Curve Loop(6) = {1, 2, -3, -12};
Plane Surface(6) = {6};

Transfinite Curve{30:35} = above + 1 Using Progression 1.45;
Transfinite Curve{-10, -20} = 7 Using Progression 2.1;
Transfinite Curve{11, 21} = 9 Using Bump 0.06;
Transfinite Curve{2, 12, 22} = mouth + 1 Using Bump 0.06;
Transfinite Curve{13, 23} = 13 Using Bump 0.05;
Transfinite Curve{14, 24} = 6 Using Progression 2;
Transfinite Curve{1, 3} = below + 1 Using Bump 0.03;
Transfinite Surface{1:6};
Recombine Surface{1:6};

Physical Curve("inlet") = {30};
Physical Curve("outlet") = {35};
Physical Curve("slip") = {10, 14, 20:24};
Physical Curve("walls") = {1:3, 11, 13};
Physical Surface("fluid") = {1:6};
