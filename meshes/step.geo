// The channel [0, 30] x [-0.5, 0.5] behind a step, which is the lower half of its left side.

along = 40; // Cells along the channel.
half = 3;   // Cells across half of it.

Point(1) = {0, -0.5, 0};
Point(2) = {30, -0.5, 0};
Point(3) = {30, 0.5, 0};
Point(4) = {0, 0.5, 0};
Point(5) = {0, 0, 0};
For k In {1:5}
  Line(k) = {k, k % 5 + 1};
EndFor
Curve Loop(1) = {1:5};
Plane Surface(1) = {1};
Transfinite Curve{1, -3} = along + 1 Using Progression 1.07;
Transfinite Curve{2} = 2 * half + 1;
Transfinite Curve{4, 5} = half + 1;
Transfinite Surface{1} = {1:4};
Recombine Surface{1};

Physical Curve("lower") = {1};
Physical Curve("outlet") = {2};
Physical Curve("upper") = {3};
Physical Curve("inlet") = {4};
Physical Curve("step") = {5};
Physical Surface("fluid") = {1};
