// One period of a plane channel, [0, 2 pi] x [-1, 1], in rows that shrink towards the walls.

along = 4; // Cells along the channel.
rows = 16; // Row j ends at y = -cos(j pi/rows).

For j In {1:rows}
  cells[j - 1] = 1;
  ends[j - 1] = (1 - Cos(j * Pi / rows)) / 2;
EndFor

Point(1) = {0, -1, 0};
Point(2) = {2 * Pi, -1, 0};
Line(1) = {1, 2};
Transfinite Curve{1} = along + 1;
made[] = Extrude {0, 2, 0} { Curve{1}; Layers{cells[], ends[]}; Recombine; };

Physical Curve("walls") = {1, made[0]};
Physical Curve("periodic_x_r") = {made[2]};
Physical Curve("periodic_x_l") = {Abs(made[3])};
Physical Surface("fluid") = {made[1]};
