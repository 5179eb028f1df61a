// Generated from graph_kernel.cu by ./dev format. Do not edit. Sources: 846afa8749dcf328
R"ptx(
.version 7.0
.target sm_75
.address_size 64
.extern .func cudaGraphSetConditional
(
.param .b64 cudaGraphSetConditional_param_0,
.param .b32 cudaGraphSetConditional_param_1
)
;
.visible .entry BarleaseAwait(
.param .align 8 .b8 BarleaseAwait_param_0[704]
)
.maxntid 512,1,1
{
.reg .pred %p<124>;
.reg .b16 %rs<9>;
.reg .b32 %r<695>;
.reg .b64 %rd<433>;
.shared .align 8 .b8 _ZZ13BarleaseAwaitE12intake_state[80];
.shared .align 8 .b8 _ZZ13BarleaseAwaitE12outlet_state[424];
.shared .align 16 .b8 _ZZ13BarleaseAwaitE6polled[768];
.shared .align 8 .u64 _ZZ13BarleaseAwaitE7arrival_$_0;
.shared .align 8 .u32 _ZZ13BarleaseAwaitE7arrival_$_1;
.shared .align 4 .u32 _ZZ13BarleaseAwaitE7arrival_$_2;
mov.b64 %rd122,BarleaseAwait_param_0;
add.s64 %rd1,%rd122,136;
ld.param.u64 %rd2,[BarleaseAwait_param_0+136];
cvta.to.global.u64 %rd124,%rd2;
mov.u32 %r1,%tid.x;
setp.gt.u32 %p1,%r1,9;
mul.wide.u32 %rd125,%r1,8;
add.s64 %rd3,%rd124,%rd125;
@%p1 bra $L__BB0_2;
ld.volatile.global.u64 %rd126,[%rd3];
shl.b32 %r277,%r1,3;
mov.u32 %r278,_ZZ13BarleaseAwaitE12intake_state;
add.s32 %r279,%r278,%r277;
st.shared.u64 [%r279],%rd126;
$L__BB0_2:
setp.lt.u32 %p2,%r1,53;
@%p2 bra $L__BB0_3;
bra.uni $L__BB0_4;
$L__BB0_3:
ld.volatile.global.u64 %rd127,[%rd3+80];
shl.b32 %r280,%r1,3;
mov.u32 %r281,_ZZ13BarleaseAwaitE12outlet_state;
add.s32 %r282,%r281,%r280;
st.shared.u64 [%r282],%rd127;
$L__BB0_4:
bar.sync 0;
shr.u32 %r284,%r1,5;
mov.u32 %r285,31;
mov.u32 %r286,0;
mov.u32 %r287,-1;
shfl.sync.idx.b32 %r2|%p3,%r284,%r286,%r285,%r287;
ld.param.v2.u32 {%r288,%r289},[%rd1+-120];
ld.param.u64 %rd4,[%rd1+-88];
ld.param.u64 %rd5,[%rd1+-80];
ld.param.u64 %rd6,[%rd1+-136];
cvta.to.global.u64 %rd7,%rd6;
ld.param.u64 %rd8,[%rd1+-72];
add.s64 %rd9,%rd7,256;
mov.u32 %r290,%laneid;
bra.uni $L__BB0_5;
$L__BB0_38:
mov.u64 %rd223,1;
st.volatile.global.u64 [%rd42+72],%rd223;
mov.u32 %r520,4;
bra.uni $L__BB0_42;
$L__BB0_5:
setp.ne.s32 %p4,%r2,4;
@%p4 bra $L__BB0_10;
ld.shared.u32 %r291,[_ZZ13BarleaseAwaitE12outlet_state+28];
or.b32 %r292,%r291,%r290;
setp.ne.s32 %p5,%r292,0;
@%p5 bra $L__BB0_9;
cvta.to.global.u64 %rd128,%rd8;
ld.volatile.global.u64 %rd129,[%rd128+64];
st.shared.u64 [_ZZ13BarleaseAwaitE12outlet_state+8],%rd129;
ld.volatile.shared.u64 %rd130,[_ZZ13BarleaseAwaitE12outlet_state+8];
ld.shared.u64 %rd10,[_ZZ13BarleaseAwaitE12outlet_state];
setp.ge.u64 %p6,%rd10,%rd130;
setp.lt.u64 %p7,%rd10,%rd130;
selp.u32 %r293,1,0,%p7;
st.shared.u32 [_ZZ13BarleaseAwaitE12outlet_state+28],%r293;
@%p6 bra $L__BB0_9;
add.s64 %rd131,%rd10,1;
or.b64 %rd132,%rd131,-9223372036854775808;
ld.shared.u32 %rd133,[_ZZ13BarleaseAwaitE12outlet_state+24];
ld.param.u32 %r294,[%rd1+-52];
cvt.u64.u32 %rd134,%r294;
add.s64 %rd135,%rd134,95;
add.s32 %r295,%r294,31;
and.b32 %r296,%r295,63;
cvt.u64.u32 %rd136,%r296;
sub.s64 %rd137,%rd135,%rd136;
mul.lo.s64 %rd138,%rd137,%rd133;
add.s64 %rd140,%rd128,%rd138;
st.volatile.global.u64 [%rd140+4608],%rd132;
ld.shared.u64 %rd141,[_ZZ13BarleaseAwaitE12outlet_state+16];
add.s64 %rd142,%rd141,1;
ld.param.u64 %rd143,[%rd1];
cvta.to.global.u64 %rd144,%rd143;
st.volatile.global.u64 [%rd144+640],%rd142;
fence.acq_rel.sys;
$L__BB0_9:
bar.warp.sync -1;
$L__BB0_10:
setp.ne.s32 %p8,%r2,0;
mov.u32 %r519,0;
@%p8 bra $L__BB0_28;
ld.param.u64 %rd146,[%rd1];
cvta.to.global.u64 %rd11,%rd146;
mov.u64 %rd145,%globaltimer;
$L__BB0_12:
ld.shared.u64 %rd147,[_ZZ13BarleaseAwaitE12intake_state+8];
ld.volatile.global.u64 %rd148,[%rd11+640];
setp.gt.u64 %p9,%rd148,%rd147;
mov.u32 %r298,-1;
vote.sync.all.pred %p10,%p9,%r298;
@%p10 bra $L__BB0_14;
mov.u64 %rd149,%globaltimer;
sub.s64 %rd150,%rd149,%rd145;
setp.gt.u64 %p11,%rd150,19999;
vote.sync.any.pred %p12,%p11,%r298;
@%p12 bra $L__BB0_28;
bra.uni $L__BB0_12;
$L__BB0_14:
ld.param.u8 %rs1,[%rd1+-112];
setp.eq.s16 %p13,%rs1,0;
ld.param.u64 %rd13,[%rd1+-128];
add.s64 %rd151,%rd13,15;
and.b64 %rd152,%rd151,-8;
setp.gt.u64 %p14,%rd152,762;
or.pred %p15,%p13,%p14;
@%p15 bra $L__BB0_19;
bra.uni $L__BB0_15;
$L__BB0_19:
mov.u64 %rd192,%globaltimer;
ld.shared.u64 %rd420,[_ZZ13BarleaseAwaitE12intake_state];
$L__BB0_20:
mov.u64 %rd27,%rd420;
ld.param.v2.u32 {%r324,%r325},[%rd1+-120];
cvt.u64.u32 %rd28,%r324;
add.s64 %rd193,%rd27,-1;
and.b64 %rd194,%rd193,-4294967296;
setp.eq.s64 %p24,%rd194,0;
@%p24 bra $L__BB0_22;
rem.u64 %rd421,%rd193,%rd28;
bra.uni $L__BB0_23;
$L__BB0_22:
cvt.u32.u64 %r326,%rd28;
cvt.u32.u64 %r327,%rd193;
rem.u32 %r328,%r327,%r326;
cvt.u64.u32 %rd421,%r328;
$L__BB0_23:
cvt.u64.u32 %rd197,%r325;
add.s64 %rd198,%rd197,95;
add.s32 %r329,%r325,31;
and.b32 %r330,%r329,63;
cvt.u64.u32 %rd199,%r330;
sub.s64 %rd200,%rd198,%rd199;
mul.lo.s64 %rd201,%rd200,%rd421;
$L__BB0_24:
add.s64 %rd418,%rd6,%rd201;
add.s64 %rd417,%rd418,4608;
mov.u64 %rd203,%globaltimer;
ld.volatile.global.u64 %rd34,[%rd7];
ld.acquire.sys.u64 %rd204,[%rd417];
setp.eq.s64 %p25,%rd204,%rd27;
and.b64 %rd206,%rd34,9223372036854775807;
setp.le.u64 %p26,%rd206,%rd27;
and.pred %p27,%p25,%p26;
mov.u32 %r331,-1;
vote.sync.all.pred %p28,%p27,%r331;
@%p28 bra $L__BB0_27;
mov.u32 %r519,0;
sub.s64 %rd207,%rd203,%rd192;
setp.gt.u64 %p29,%rd207,499999;
vote.sync.any.pred %p30,%p29,%r331;
@%p30 bra $L__BB0_28;
mov.b64 {%r336,%r337},%rd34;
mov.u32 %r340,31;
mov.u32 %r341,0;
mov.u32 %r342,-1;
shfl.sync.idx.b32 %r339|%p31,%r337,%r341,%r340,%r342;
shfl.sync.idx.b32 %r338|%p32,%r336,%r341,%r340,%r342;
mov.b64 %rd209,{%r338,%r339};
and.b64 %rd420,%rd209,9223372036854775807;
setp.lt.u64 %p33,%rd27,%rd420;
@%p33 bra $L__BB0_20;
bra.uni $L__BB0_24;
$L__BB0_15:
add.s64 %rd154,%rd13,7;
and.b64 %rd155,%rd154,-8;
add.s64 %rd156,%rd155,13;
mul.hi.u64 %rd157,%rd156,-6148914691236517205;
shr.u64 %rd158,%rd157,2;
cvt.u32.u64 %r21,%rd158;
ld.shared.u64 %rd14,[_ZZ13BarleaseAwaitE12intake_state];
mov.u64 %rd153,%globaltimer;
shl.b64 %rd159,%rd157,1;
and.b64 %rd160,%rd159,34359738360;
add.s64 %rd16,%rd9,%rd160;
ld.volatile.global.u64 %rd161,[%rd16];
{
.reg .b64 %lhs;
.reg .b64 %rhs;
shl.b64 %lhs,%rd161,16;
shr.b64 %rhs,%rd161,48;
add.u64 %rd162,%lhs,%rhs;
}
and.b64 %rd419,%rd162,9223372036854775807;
$L__BB0_16:
min.u32 %r308,%r290,%r21;
mul.wide.u32 %rd164,%r308,8;
add.s64 %rd165,%rd9,%rd164;
ld.volatile.global.u64 %rd19,[%rd165];
add.s32 %r309,%r290,32;
min.u32 %r310,%r309,%r21;
mul.wide.u32 %rd166,%r310,8;
add.s64 %rd167,%rd9,%rd166;
ld.volatile.global.u64 %rd20,[%rd167];
add.s32 %r311,%r290,64;
min.u32 %r312,%r311,%r21;
mul.wide.u32 %rd168,%r312,8;
add.s64 %rd169,%rd9,%rd168;
ld.volatile.global.u64 %rd21,[%rd169];
add.s32 %r313,%r290,96;
min.u32 %r314,%r313,%r21;
mul.wide.u32 %rd170,%r314,8;
add.s64 %rd171,%rd9,%rd170;
ld.volatile.global.u64 %rd22,[%rd171];
ld.volatile.global.u64 %rd172,[%rd16];
mov.u64 %rd163,%globaltimer;
xor.b64 %rd173,%rd19,%rd172;
xor.b64 %rd174,%rd20,%rd172;
or.b64 %rd175,%rd174,%rd173;
xor.b64 %rd176,%rd21,%rd172;
or.b64 %rd177,%rd176,%rd175;
xor.b64 %rd178,%rd22,%rd172;
or.b64 %rd179,%rd178,%rd177;
{
.reg .b64 %lhs;
.reg .b64 %rhs;
shl.b64 %lhs,%rd172,16;
shr.b64 %rhs,%rd172,48;
add.u64 %rd180,%lhs,%rhs;
}
and.b64 %rd24,%rd180,9223372036854775807;
and.b64 %rd181,%rd179,-281474976710656;
setp.eq.s64 %p16,%rd181,0;
setp.ge.u64 %p17,%rd24,%rd14;
and.pred %p18,%p17,%p16;
sub.s64 %rd182,%rd24,%rd419;
setp.lt.u64 %p19,%rd182,32768;
and.pred %p20,%p19,%p18;
mov.u32 %r315,-1;
vote.sync.all.pred %p21,%p20,%r315;
@%p21 bra $L__BB0_18;
{
.reg .b64 %lhs;
.reg .b64 %rhs;
shl.b64 %lhs,%rd172,16;
shr.b64 %rhs,%rd172,48;
add.u64 %rd401,%lhs,%rhs;
}
and.b64 %rd419,%rd401,9223372036854775807;
mov.u32 %r519,0;
sub.s64 %rd183,%rd163,%rd153;
setp.gt.u64 %p22,%rd183,499999;
vote.sync.any.pred %p23,%p22,%r315;
@%p23 bra $L__BB0_28;
bra.uni $L__BB0_16;
$L__BB0_27:
st.shared.u64 [_ZZ13BarleaseAwaitE12intake_state+24],%rd27;
st.shared.u64 [_ZZ13BarleaseAwaitE12intake_state+32],%rd203;
st.shared.u32 [_ZZ13BarleaseAwaitE12intake_state+40],%rd421;
mov.u32 %r519,1;
bra.uni $L__BB0_28;
$L__BB0_18:
{
.reg .b64 %lhs;
.reg .b64 %rhs;
shl.b64 %lhs,%rd172,16;
shr.b64 %rhs,%rd172,48;
add.u64 %rd403,%lhs,%rhs;
}
and.b64 %rd402,%rd403,9223372036854775807;
mul.lo.s32 %r501,%r290,3;
shl.b32 %r321,%r501,1;
mov.u32 %r322,_ZZ13BarleaseAwaitE6polled;
add.s32 %r323,%r322,%r321;
mov.u32 %r519,1;
st.shared.u16 [%r323],%rd19;
shr.u64 %rd184,%rd19,16;
st.shared.u16 [%r323+2],%rd184;
shr.u64 %rd185,%rd19,32;
st.shared.u16 [%r323+4],%rd185;
st.shared.u16 [%r323+192],%rd20;
shr.u64 %rd186,%rd20,16;
st.shared.u16 [%r323+194],%rd186;
shr.u64 %rd187,%rd20,32;
st.shared.u16 [%r323+196],%rd187;
st.shared.u16 [%r323+384],%rd21;
shr.u64 %rd188,%rd21,16;
st.shared.u16 [%r323+386],%rd188;
shr.u64 %rd189,%rd21,32;
st.shared.u16 [%r323+388],%rd189;
st.shared.u16 [%r323+576],%rd22;
shr.u64 %rd190,%rd22,16;
st.shared.u16 [%r323+578],%rd190;
shr.u64 %rd191,%rd22,32;
st.shared.u16 [%r323+580],%rd191;
st.shared.u64 [_ZZ13BarleaseAwaitE12intake_state+24],%rd402;
st.shared.u64 [_ZZ13BarleaseAwaitE12intake_state+32],%rd163;
$L__BB0_28:
setp.ne.s32 %p34,%r2,6;
@%p34 bra $L__BB0_43;
setp.ne.s32 %p35,%r290,0;
mov.u32 %r345,0;
mov.u32 %r520,%r345;
@%p35 bra $L__BB0_42;
setp.eq.s64 %p36,%rd5,0;
ld.param.u64 %rd36,[%rd1+-8];
ld.shared.u64 %rd37,[_ZZ13BarleaseAwaitE12intake_state];
ld.shared.u64 %rd38,[_ZZ13BarleaseAwaitE12intake_state+8];
ld.shared.u64 %rd39,[_ZZ13BarleaseAwaitE12intake_state+16];
@%p36 bra $L__BB0_32;
cvta.to.global.u64 %rd210,%rd5;
st.volatile.global.u64 [%rd210],%rd37;
$L__BB0_32:
cvta.to.global.u64 %rd212,%rd4;
st.volatile.global.u64 [%rd212],%rd37;
st.volatile.global.u64 [%rd212+8],%rd38;
st.volatile.global.u64 [%rd212+16],%rd39;
mov.u64 %rd211,%globaltimer;
ld.shared.u64 %rd422,[_ZZ13BarleaseAwaitE12intake_state+56];
setp.ne.s64 %p37,%rd422,0;
cvta.to.global.u64 %rd42,%rd36;
@%p37 bra $L__BB0_34;
ld.shared.u64 %rd213,[_ZZ13BarleaseAwaitE12intake_state+48];
add.s64 %rd214,%rd213,1;
st.shared.u64 [_ZZ13BarleaseAwaitE12intake_state+48],%rd214;
st.volatile.global.u64 [%rd42+64],%rd214;
st.shared.u64 [_ZZ13BarleaseAwaitE12intake_state+56],%rd211;
mov.u64 %rd422,%rd211;
$L__BB0_34:
ld.shared.u64 %rd423,[_ZZ13BarleaseAwaitE12intake_state+72];
setp.ne.s64 %p38,%rd423,0;
@%p38 bra $L__BB0_40;
ld.shared.u64 %rd216,[_ZZ13BarleaseAwaitE12intake_state+64];
sub.s64 %rd217,%rd211,%rd216;
setp.lt.u64 %p39,%rd217,100000;
mov.u64 %rd423,0;
@%p39 bra $L__BB0_40;
st.shared.u64 [_ZZ13BarleaseAwaitE12intake_state+64],%rd211;
ld.shared.u64 %rd218,[_ZZ13BarleaseAwaitE12intake_state+48];
ld.volatile.global.u64 %rd219,[%rd42];
setp.gt.u64 %p40,%rd219,%rd218;
@%p40 bra $L__BB0_39;
bra.uni $L__BB0_37;
$L__BB0_39:
st.shared.u64 [_ZZ13BarleaseAwaitE12intake_state+72],%rd211;
mov.u64 %rd423,%rd211;
bra.uni $L__BB0_40;
$L__BB0_37:
sub.s64 %rd221,%rd211,%rd422;
ld.param.u64 %rd222,[%rd1+8];
setp.lt.u64 %p41,%rd221,%rd222;
@%p41 bra $L__BB0_40;
bra.uni $L__BB0_38;
$L__BB0_40:
sub.s64 %rd224,%rd211,%rd423;
setp.eq.s64 %p42,%rd423,0;
selp.b64 %rd46,0,%rd224,%p42;
setp.gt.u64 %p43,%rd46,999999;
mov.u32 %r520,4;
@%p43 bra $L__BB0_42;
setp.lt.u64 %p44,%rd46,100000;
ld.param.u8 %rs2,[%rd1+16];
setp.eq.s16 %p45,%rs2,0;
and.pred %p46,%p44,%p45;
selp.b32 %r520,0,2,%p46;
$L__BB0_42:
mov.u32 %r348,31;
mov.u32 %r350,-1;
shfl.sync.idx.b32 %r519|%p47,%r520,%r345,%r348,%r350;
$L__BB0_43:
setp.lt.u32 %p48,%r290,%r519;
selp.u32 %r353,1,0,%p48;
{ 
.reg .pred %p1; 
setp.ne.u32 %p1,%r353,0; 
bar.red.popc.u32 %r30,0,%p1; 
}
and.b32 %r354,%r30,1;
setp.eq.b32 %p49,%r354,1;
mov.pred %p50,0;
xor.pred %p51,%p49,%p50;
not.pred %p52,%p51;
mov.u32 %r587,0;
@%p52 bra $L__BB0_75;
mov.u32 %r587,0;
ld.param.u8 %rs3,[%rd1+-112];
setp.ne.s16 %p53,%rs3,0;
ld.param.u64 %rd225,[%rd1+-128];
add.s64 %rd226,%rd225,15;
and.b64 %rd227,%rd226,-8;
setp.lt.u64 %p54,%rd227,763;
and.pred %p55,%p53,%p54;
@%p55 bra $L__BB0_75;
setp.ne.s32 %p56,%r1,0;
ld.shared.u64 %rd48,[_ZZ13BarleaseAwaitE12intake_state+24];
ld.shared.u32 %r31,[_ZZ13BarleaseAwaitE12intake_state+40];
cvt.u64.u32 %rd228,%r31;
ld.param.u32 %r32,[%rd1+-116];
cvt.u64.u32 %rd229,%r32;
add.s64 %rd230,%rd229,95;
add.s32 %r357,%r32,31;
and.b32 %r358,%r357,63;
cvt.u64.u32 %rd231,%r358;
sub.s64 %rd232,%rd230,%rd231;
mul.lo.s64 %rd233,%rd232,%rd228;
add.s64 %rd235,%rd7,%rd233;
ld.volatile.global.u64 %rd49,[%rd235+4624];
@%p56 bra $L__BB0_47;
ld.volatile.global.u64 %rd244,[%rd235+4616];
st.shared.u64 [_ZZ13BarleaseAwaitE7arrival_$_0],%rd244;
$L__BB0_47:
ld.param.v2.u32 {%r361,%r362},[%rd1+-120];
ld.param.u64 %rd51,[%rd1+-128];
shr.u64 %rd52,%rd51,4;
cvt.u64.u32 %rd245,%r1;
setp.le.u64 %p57,%rd52,%rd245;
@%p57 bra $L__BB0_66;
cvt.u64.u32 %rd405,%r31;
ld.param.u64 %rd393,[%rd1+-128];
ld.param.u64 %rd392,[%rd1+-136];
mul.wide.u32 %rd246,%r1,16;
add.s64 %rd247,%rd392,%rd246;
cvt.u64.u32 %rd248,%r362;
add.s64 %rd249,%rd248,95;
add.s32 %r365,%r362,31;
and.b32 %r366,%r365,63;
cvt.u64.u32 %rd250,%r366;
sub.s64 %rd251,%rd249,%rd250;
cvt.u64.u32 %rd252,%r361;
mul.lo.s64 %rd253,%rd251,%rd252;
add.s64 %rd254,%rd253,8703;
and.b64 %rd255,%rd254,-4096;
setp.lt.u64 %p58,%rd393,4096;
selp.b64 %rd256,256,4096,%p58;
add.s64 %rd257,%rd393,%rd256;
add.s64 %rd258,%rd257,-1;
neg.s64 %rd259,%rd256;
and.b64 %rd260,%rd258,%rd259;
mul.lo.s64 %rd262,%rd260,%rd405;
add.s64 %rd263,%rd255,%rd262;
add.s64 %rd425,%rd247,%rd263;
mov.u64 %rd424,%rd245;
$L__BB0_49:
.pragma "nounroll";
setp.ge.u64 %p59,%rd424,%rd52;
@%p59 bra $L__BB0_51;
ld.volatile.v4.u32 {%r541,%r540,%r539,%r538},[%rd425];
$L__BB0_51:
add.s64 %rd265,%rd424,512;
setp.ge.u64 %p60,%rd265,%rd52;
@%p60 bra $L__BB0_53;
add.s64 %rd411,%rd425,8192;
ld.volatile.v4.u32 {%r545,%r544,%r543,%r542},[%rd411];
$L__BB0_53:
add.s64 %rd267,%rd424,1024;
setp.ge.u64 %p61,%rd267,%rd52;
@%p61 bra $L__BB0_55;
add.s64 %rd415,%rd425,16384;
ld.volatile.v4.u32 {%r549,%r548,%r547,%r546},[%rd415];
$L__BB0_55:
ld.param.u64 %rd398,[%rd1+-128];
shr.u64 %rd397,%rd398,4;
add.s64 %rd269,%rd424,1536;
setp.ge.u64 %p62,%rd269,%rd397;
@%p62 bra $L__BB0_57;
add.s64 %rd416,%rd425,24576;
ld.volatile.v4.u32 {%r550,%r551,%r552,%r553},[%rd416];
$L__BB0_57:
ld.param.u64 %rd407,[%rd1+-128];
shr.u64 %rd406,%rd407,4;
setp.ge.u64 %p121,%rd424,%rd406;
ld.param.u64 %rd399,[%rd1+24];
cvta.to.global.u64 %rd271,%rd399;
shl.b64 %rd272,%rd424,4;
add.s64 %rd60,%rd271,%rd272;
@%p121 bra $L__BB0_59;
st.global.v4.u32 [%rd60],{%r541,%r540,%r539,%r538};
$L__BB0_59:
ld.param.u64 %rd410,[%rd1+-128];
shr.u64 %rd409,%rd410,4;
add.s64 %rd408,%rd424,512;
setp.ge.u64 %p122,%rd408,%rd409;
@%p122 bra $L__BB0_61;
st.global.v4.u32 [%rd60+8192],{%r545,%r544,%r543,%r542};
$L__BB0_61:
ld.param.u64 %rd414,[%rd1+-128];
shr.u64 %rd413,%rd414,4;
add.s64 %rd412,%rd424,1024;
setp.ge.u64 %p123,%rd412,%rd413;
@%p123 bra $L__BB0_63;
st.global.v4.u32 [%rd60+16384],{%r549,%r548,%r547,%r546};
$L__BB0_63:
ld.param.u64 %rd384,[%rd1+-128];
shr.u64 %rd383,%rd384,4;
add.s64 %rd382,%rd424,1536;
setp.ge.u64 %p118,%rd382,%rd383;
@%p118 bra $L__BB0_65;
st.global.v4.u32 [%rd60+24576],{%r550,%r551,%r552,%r553};
$L__BB0_65:
add.s64 %rd425,%rd425,32768;
add.s64 %rd424,%rd424,2048;
setp.lt.u64 %p67,%rd424,%rd52;
@%p67 bra $L__BB0_49;
$L__BB0_66:
ld.param.u64 %rd385,[%rd1+-128];
and.b64 %rd277,%rd385,-16;
add.s64 %rd63,%rd277,%rd245;
setp.ge.u64 %p68,%rd63,%rd385;
@%p68 bra $L__BB0_68;
cvt.u64.u32 %rd404,%r31;
ld.param.u64 %rd396,[%rd1+24];
ld.param.u64 %rd395,[%rd1+-128];
ld.param.u64 %rd394,[%rd1+-136];
cvt.u64.u32 %rd278,%r362;
add.s64 %rd279,%rd278,95;
add.s32 %r384,%r362,31;
and.b32 %r385,%r384,63;
cvt.u64.u32 %rd280,%r385;
sub.s64 %rd281,%rd279,%rd280;
cvt.u64.u32 %rd282,%r361;
mul.lo.s64 %rd283,%rd281,%rd282;
add.s64 %rd284,%rd283,8703;
and.b64 %rd285,%rd284,-4096;
setp.lt.u64 %p69,%rd395,4096;
selp.b64 %rd286,256,4096,%p69;
add.s64 %rd287,%rd395,%rd286;
add.s64 %rd288,%rd287,-1;
neg.s64 %rd289,%rd286;
and.b64 %rd290,%rd288,%rd289;
mul.lo.s64 %rd292,%rd290,%rd404;
add.s64 %rd293,%rd285,%rd292;
add.s64 %rd294,%rd293,%rd63;
cvta.to.global.u64 %rd295,%rd394;
add.s64 %rd296,%rd295,%rd294;
ld.volatile.global.u8 %rs4,[%rd296];
cvta.to.global.u64 %rd297,%rd396;
add.s64 %rd298,%rd297,%rd63;
st.global.u8 [%rd298],%rs4;
$L__BB0_68:
setp.ne.s32 %p119,%r1,0;
bar.sync 0;
mov.u32 %r570,1;
@%p119 bra $L__BB0_71;
ld.volatile.global.u64 %rd307,[%rd235+4608];
setp.ne.s64 %p71,%rd307,%rd48;
mov.u32 %r570,0;
@%p71 bra $L__BB0_71;
ld.param.u64 %rd308,[%rd1+-128];
setp.eq.s64 %p72,%rd49,%rd308;
selp.u32 %r570,1,0,%p72;
$L__BB0_71:
mov.u32 %r587,0;
{ 
.reg .pred %p1; 
.reg .pred %p2; 
setp.ne.u32 %p1,%r570,0; 
bar.red.and.pred %p2,0,%p1; 
selp.u32 %r392,1,0,%p2; 
}
setp.ne.s32 %p73,%r392,0;
@%p73 bra $L__BB0_75;
setp.ne.s32 %p120,%r1,0;
@%p120 bra $L__BB0_74;
add.s64 %rd309,%rd48,1;
ld.shared.u64 %rd310,[_ZZ13BarleaseAwaitE12intake_state];
sub.s64 %rd311,%rd309,%rd310;
ld.shared.u64 %rd312,[_ZZ13BarleaseAwaitE12intake_state+16];
add.s64 %rd313,%rd311,%rd312;
st.shared.u64 [_ZZ13BarleaseAwaitE12intake_state+16],%rd313;
st.shared.u64 [_ZZ13BarleaseAwaitE12intake_state],%rd309;
$L__BB0_74:
bar.sync 0;
mov.u32 %r587,-1;
$L__BB0_75:
add.s32 %r118,%r587,%r30;
and.b32 %r395,%r118,5;
setp.eq.s32 %p75,%r395,0;
@%p75 bra $L__BB0_5;
and.b32 %r119,%r118,1;
setp.eq.s32 %p76,%r119,0;
@%p76 bra $L__BB0_100;
bra.uni $L__BB0_77;
$L__BB0_100:
ld.param.u32 %r168,[%rd1+48];
setp.eq.s32 %p90,%r168,0;
@%p90 bra $L__BB0_124;
cvt.u64.u32 %rd79,%r1;
mov.u32 %r636,0;
$L__BB0_102:
mul.wide.u32 %rd332,%r636,32;
add.s64 %rd333,%rd122,%rd332;
ld.param.u64 %rd334,[%rd333+208];
cvta.to.global.u64 %rd80,%rd334;
ld.param.u64 %rd81,[%rd333+192];
ld.param.u64 %rd82,[%rd333+216];
shr.u64 %rd83,%rd82,4;
setp.le.u64 %p91,%rd83,%rd79;
@%p91 bra $L__BB0_121;
mov.u64 %rd428,%rd79;
$L__BB0_104:
.pragma "nounroll";
setp.ge.u64 %p92,%rd428,%rd83;
@%p92 bra $L__BB0_106;
shl.b64 %rd336,%rd428,4;
add.s64 %rd335,%rd81,%rd336;
ld.volatile.v4.u32 {%r541,%r540,%r539,%r538},[%rd335];
$L__BB0_106:
add.s64 %rd86,%rd428,512;
setp.ge.u64 %p93,%rd86,%rd83;
@%p93 bra $L__BB0_108;
shl.b64 %rd338,%rd86,4;
add.s64 %rd337,%rd81,%rd338;
ld.volatile.v4.u32 {%r545,%r544,%r543,%r542},[%rd337];
$L__BB0_108:
add.s64 %rd87,%rd428,1024;
setp.ge.u64 %p94,%rd87,%rd83;
@%p94 bra $L__BB0_110;
shl.b64 %rd340,%rd87,4;
add.s64 %rd339,%rd81,%rd340;
ld.volatile.v4.u32 {%r549,%r548,%r547,%r546},[%rd339];
$L__BB0_110:
add.s64 %rd88,%rd428,1536;
setp.ge.u64 %p95,%rd88,%rd83;
@%p95 bra $L__BB0_112;
shl.b64 %rd342,%rd88,4;
add.s64 %rd341,%rd81,%rd342;
ld.volatile.v4.u32 {%r550,%r551,%r552,%r553},[%rd341];
$L__BB0_112:
shl.b64 %rd343,%rd428,4;
add.s64 %rd89,%rd80,%rd343;
@%p92 bra $L__BB0_114;
st.global.v4.u32 [%rd89],{%r541,%r540,%r539,%r538};
$L__BB0_114:
@%p93 bra $L__BB0_116;
st.global.v4.u32 [%rd89+8192],{%r545,%r544,%r543,%r542};
$L__BB0_116:
@%p94 bra $L__BB0_118;
st.global.v4.u32 [%rd89+16384],{%r549,%r548,%r547,%r546};
$L__BB0_118:
@%p95 bra $L__BB0_120;
st.global.v4.u32 [%rd89+24576],{%r550,%r551,%r552,%r553};
$L__BB0_120:
add.s64 %rd428,%rd428,2048;
setp.lt.u64 %p100,%rd428,%rd83;
@%p100 bra $L__BB0_104;
$L__BB0_121:
and.b64 %rd344,%rd82,-16;
add.s64 %rd91,%rd344,%rd79;
setp.ge.u64 %p101,%rd91,%rd82;
@%p101 bra $L__BB0_123;
cvta.to.global.u64 %rd345,%rd81;
add.s64 %rd346,%rd345,%rd91;
ld.volatile.global.u8 %rs7,[%rd346];
add.s64 %rd347,%rd80,%rd91;
st.global.u8 [%rd347],%rs7;
$L__BB0_123:
add.s32 %r636,%r636,1;
setp.lt.u32 %p102,%r636,%r168;
@%p102 bra $L__BB0_102;
bra.uni $L__BB0_124;
$L__BB0_77:
ld.param.u8 %rs5,[%rd1+-112];
setp.eq.s16 %p77,%rs5,0;
@%p77 bra $L__BB0_124;
ld.param.u64 %rd64,[%rd1+-128];
add.s64 %rd314,%rd64,15;
and.b64 %rd315,%rd314,-8;
setp.gt.u64 %p78,%rd315,762;
@%p78 bra $L__BB0_124;
ld.param.u64 %rd316,[%rd1+24];
cvta.to.global.u64 %rd65,%rd316;
cvt.u64.u32 %rd317,%r1;
shr.u64 %rd66,%rd64,4;
setp.le.u64 %p79,%rd66,%rd317;
@%p79 bra $L__BB0_98;
mul.wide.u32 %rd426,%r1,16;
mov.u64 %rd427,%rd317;
$L__BB0_81:
.pragma "nounroll";
setp.ge.u64 %p80,%rd427,%rd66;
@%p80 bra $L__BB0_83;
mov.u32 %r402,_ZZ13BarleaseAwaitE6polled;
{ .reg .b64 %tmp;
cvt.u64.u32 %tmp,%r402;
cvta.shared.u64 %rd319,%tmp; }
add.s64 %rd318,%rd319,%rd426;
ld.volatile.v4.u32 {%r541,%r540,%r539,%r538},[%rd318];
$L__BB0_83:
add.s64 %rd71,%rd427,512;
setp.ge.u64 %p81,%rd71,%rd66;
@%p81 bra $L__BB0_85;
mov.u32 %r407,_ZZ13BarleaseAwaitE6polled;
{ .reg .b64 %tmp;
cvt.u64.u32 %tmp,%r407;
cvta.shared.u64 %rd321,%tmp; }
add.s64 %rd322,%rd321,%rd426;
add.s64 %rd320,%rd322,8192;
ld.volatile.v4.u32 {%r545,%r544,%r543,%r542},[%rd320];
$L__BB0_85:
add.s64 %rd72,%rd427,1024;
setp.ge.u64 %p82,%rd72,%rd66;
@%p82 bra $L__BB0_87;
mov.u32 %r412,_ZZ13BarleaseAwaitE6polled;
{ .reg .b64 %tmp;
cvt.u64.u32 %tmp,%r412;
cvta.shared.u64 %rd324,%tmp; }
add.s64 %rd325,%rd324,%rd426;
add.s64 %rd323,%rd325,16384;
ld.volatile.v4.u32 {%r549,%r548,%r547,%r546},[%rd323];
$L__BB0_87:
add.s64 %rd73,%rd427,1536;
setp.ge.u64 %p83,%rd73,%rd66;
@%p83 bra $L__BB0_89;
mov.u32 %r417,_ZZ13BarleaseAwaitE6polled;
{ .reg .b64 %tmp;
cvt.u64.u32 %tmp,%r417;
cvta.shared.u64 %rd327,%tmp; }
add.s64 %rd328,%rd327,%rd426;
add.s64 %rd326,%rd328,24576;
ld.volatile.v4.u32 {%r550,%r551,%r552,%r553},[%rd326];
$L__BB0_89:
add.s64 %rd74,%rd65,%rd426;
@%p80 bra $L__BB0_91;
st.global.v4.u32 [%rd74],{%r541,%r540,%r539,%r538};
$L__BB0_91:
@%p81 bra $L__BB0_93;
st.global.v4.u32 [%rd74+8192],{%r545,%r544,%r543,%r542};
$L__BB0_93:
@%p82 bra $L__BB0_95;
st.global.v4.u32 [%rd74+16384],{%r549,%r548,%r547,%r546};
$L__BB0_95:
@%p83 bra $L__BB0_97;
st.global.v4.u32 [%rd74+24576],{%r550,%r551,%r552,%r553};
$L__BB0_97:
add.s64 %rd427,%rd427,2048;
add.s64 %rd426,%rd426,32768;
setp.lt.u64 %p88,%rd427,%rd66;
@%p88 bra $L__BB0_81;
$L__BB0_98:
and.b64 %rd329,%rd64,-16;
add.s64 %rd77,%rd329,%rd317;
setp.ge.u64 %p89,%rd77,%rd64;
@%p89 bra $L__BB0_124;
cvt.u32.u64 %r419,%rd77;
mov.u32 %r420,_ZZ13BarleaseAwaitE6polled;
add.s32 %r421,%r420,%r419;
ld.volatile.shared.u8 %rs6,[%r421];
add.s64 %rd331,%rd65,%rd77;
st.global.u8 [%rd331],%rs6;
$L__BB0_124:
setp.ne.s32 %p103,%r1,480;
@%p103 bra $L__BB0_147;
@%p76 bra $L__BB0_141;
ld.shared.u64 %rd92,[_ZZ13BarleaseAwaitE12intake_state+24];
ld.shared.u64 %rd348,[_ZZ13BarleaseAwaitE12intake_state];
sub.s64 %rd349,%rd92,%rd348;
ld.shared.u64 %rd350,[_ZZ13BarleaseAwaitE12intake_state+16];
add.s64 %rd351,%rd349,%rd350;
st.shared.u64 [_ZZ13BarleaseAwaitE12intake_state+16],%rd351;
add.s64 %rd352,%rd92,1;
st.shared.u64 [_ZZ13BarleaseAwaitE12intake_state],%rd352;
ld.shared.u64 %rd353,[_ZZ13BarleaseAwaitE12intake_state+8];
add.s64 %rd354,%rd353,1;
st.shared.u64 [_ZZ13BarleaseAwaitE12intake_state+8],%rd354;
ld.shared.u64 %rd355,[_ZZ13BarleaseAwaitE12intake_state+32];
st.shared.u32 [_ZZ13BarleaseAwaitE7arrival_$_1],%rd355;
st.shared.u32 [_ZZ13BarleaseAwaitE7arrival_$_2],%rd351;
ld.param.u8 %rs8,[%rd1+-112];
setp.eq.s16 %p105,%rs8,0;
@%p105 bra $L__BB0_141;
ld.param.u64 %rd93,[%rd1+-128];
add.s64 %rd356,%rd93,15;
and.b64 %rd357,%rd356,-8;
setp.gt.u64 %p106,%rd357,762;
@%p106 bra $L__BB0_141;
cvt.u32.u64 %r442,%rd93;
add.s32 %r443,%r442,7;
and.b32 %r444,%r443,-8;
mov.u32 %r445,_ZZ13BarleaseAwaitE6polled;
add.s32 %r446,%r445,%r444;
ld.shared.u64 %rd358,[%r446];
st.shared.u64 [_ZZ13BarleaseAwaitE7arrival_$_0],%rd358;
setp.ne.s64 %p107,%rd358,-9223372036854775808;
@%p107 bra $L__BB0_141;
add.s64 %rd94,%rd92,-1;
cvt.u64.u32 %rd95,%r288;
and.b64 %rd359,%rd94,-4294967296;
setp.eq.s64 %p108,%rd359,0;
@%p108 bra $L__BB0_131;
rem.u64 %rd429,%rd94,%rd95;
bra.uni $L__BB0_132;
$L__BB0_131:
cvt.u32.u64 %r447,%rd95;
cvt.u32.u64 %r448,%rd94;
rem.u32 %r449,%r448,%r447;
cvt.u64.u32 %rd429,%r449;
$L__BB0_132:
cvt.u64.u32 %rd362,%r289;
add.s64 %rd363,%rd362,95;
add.s32 %r450,%r289,31;
and.b32 %r451,%r450,63;
cvt.u64.u32 %rd364,%r451;
sub.s64 %rd99,%rd363,%rd364;
mul.lo.s64 %rd100,%rd429,%rd99;
add.s64 %rd365,%rd6,%rd100;
add.s64 %rd361,%rd365,4608;
ld.acquire.sys.u64 %rd430,[%rd361];
setp.eq.s64 %p109,%rd430,%rd92;
@%p109 bra $L__BB0_134;
bra.uni $L__BB0_133;
$L__BB0_134:
add.s64 %rd366,%rd7,%rd100;
ld.volatile.global.u64 %rd431,[%rd366+4616];
ld.volatile.global.u64 %rd108,[%rd366+4624];
ld.volatile.global.u64 %rd109,[%rd366+4632];
mov.u64 %rd430,%rd92;
bra.uni $L__BB0_135;
$L__BB0_133:
mov.u64 %rd431,0;
$L__BB0_135:
ld.shared.u64 %rd367,[_ZZ13BarleaseAwaitE12intake_state+24];
setp.ne.s64 %p110,%rd430,%rd367;
@%p110 bra $L__BB0_141;
add.s64 %rd115,%rd430,-1;
and.b64 %rd368,%rd115,-4294967296;
setp.eq.s64 %p111,%rd368,0;
@%p111 bra $L__BB0_138;
rem.u64 %rd432,%rd115,%rd95;
bra.uni $L__BB0_139;
$L__BB0_138:
cvt.u32.u64 %r452,%rd95;
cvt.u32.u64 %r453,%rd115;
rem.u32 %r454,%r453,%r452;
cvt.u64.u32 %rd432,%r454;
$L__BB0_139:
mul.lo.s64 %rd369,%rd432,%rd99;
add.s64 %rd370,%rd7,%rd369;
ld.volatile.global.u64 %rd371,[%rd370+4608];
setp.ne.s64 %p112,%rd371,%rd430;
@%p112 bra $L__BB0_141;
st.shared.u64 [_ZZ13BarleaseAwaitE7arrival_$_0],%rd431;
$L__BB0_141:
and.b32 %r455,%r118,4;
setp.eq.s32 %p113,%r455,0;
setp.ne.s32 %p114,%r118,3;
and.pred %p115,%p114,%p113;
@%p115 bra $L__BB0_145;
bra.uni $L__BB0_142;
$L__BB0_145:
ld.shared.v2.u32 {%r693,%r694},[_ZZ13BarleaseAwaitE12intake_state];
ld.shared.v2.u32 {%r691,%r692},[_ZZ13BarleaseAwaitE12intake_state+8];
ld.shared.v2.u32 {%r689,%r690},[_ZZ13BarleaseAwaitE12intake_state+16];
ld.shared.v2.u32 {%r687,%r688},[_ZZ13BarleaseAwaitE12intake_state+56];
ld.shared.v2.u32 {%r685,%r686},[_ZZ13BarleaseAwaitE12intake_state+72];
bra.uni $L__BB0_146;
$L__BB0_142:
setp.eq.s64 %p116,%rd5,0;
ld.shared.u64 %rd119,[_ZZ13BarleaseAwaitE12intake_state];
ld.shared.u64 %rd120,[_ZZ13BarleaseAwaitE12intake_state+8];
ld.shared.u64 %rd121,[_ZZ13BarleaseAwaitE12intake_state+16];
@%p116 bra $L__BB0_144;
cvta.to.global.u64 %rd372,%rd5;
st.volatile.global.u64 [%rd372],%rd119;
$L__BB0_144:
cvta.to.global.u64 %rd373,%rd4;
mov.u64 %rd374,0;
st.volatile.global.u64 [%rd373],%rd119;
st.volatile.global.u64 [%rd373+8],%rd120;
st.volatile.global.u64 [%rd373+16],%rd121;
mov.u32 %r685,0;
st.shared.u64 [_ZZ13BarleaseAwaitE12intake_state+72],%rd374;
st.shared.u64 [_ZZ13BarleaseAwaitE12intake_state+56],%rd374;
mov.b64 {%r689,%r690},%rd121;
mov.b64 {%r691,%r692},%rd120;
mov.b64 {%r693,%r694},%rd119;
mov.u32 %r686,%r685;
mov.u32 %r687,%r685;
mov.u32 %r688,%r685;
$L__BB0_146:
ld.param.u64 %rd391,[BarleaseAwait_param_0+136];
cvta.to.global.u64 %rd390,%rd391;
ld.shared.v2.u32 {%r470,%r471},[_ZZ13BarleaseAwaitE12intake_state+24];
ld.shared.v2.u32 {%r474,%r475},[_ZZ13BarleaseAwaitE12intake_state+32];
ld.shared.v2.u32 {%r478,%r479},[_ZZ13BarleaseAwaitE12intake_state+40];
ld.shared.v2.u32 {%r482,%r483},[_ZZ13BarleaseAwaitE12intake_state+48];
ld.shared.v2.u32 {%r486,%r487},[_ZZ13BarleaseAwaitE12intake_state+64];
st.global.v2.u32 [%rd390],{%r693,%r694};
st.global.v2.u32 [%rd390+8],{%r691,%r692};
st.global.v2.u32 [%rd390+16],{%r689,%r690};
st.global.v2.u32 [%rd390+24],{%r470,%r471};
st.global.v2.u32 [%rd390+32],{%r474,%r475};
st.global.v2.u32 [%rd390+40],{%r478,%r479};
st.global.v2.u32 [%rd390+48],{%r482,%r483};
st.global.v2.u32 [%rd390+56],{%r687,%r688};
st.global.v2.u32 [%rd390+64],{%r486,%r487};
st.global.v2.u32 [%rd390+72],{%r685,%r686};
ld.shared.u64 %rd376,[_ZZ13BarleaseAwaitE7arrival_$_0];
ld.shared.u32 %r490,[_ZZ13BarleaseAwaitE7arrival_$_2];
ld.shared.u32 %r491,[_ZZ13BarleaseAwaitE7arrival_$_1];
st.global.u64 [%rd390+504],%rd376;
st.global.v2.u32 [%rd390+512],{%r491,%r490};
cvt.u64.u32 %rd377,%r118;
st.global.u64 [%rd390+520],%rd377;
$L__BB0_147:
setp.gt.u32 %p117,%r1,52;
@%p117 bra $L__BB0_149;
ld.param.u64 %rd389,[BarleaseAwait_param_0+136];
mov.u32 %r498,%tid.x;
mul.wide.u32 %rd388,%r498,8;
cvta.to.global.u64 %rd387,%rd389;
add.s64 %rd386,%rd387,%rd388;
shl.b32 %r494,%r498,3;
mov.u32 %r495,_ZZ13BarleaseAwaitE12outlet_state;
add.s32 %r496,%r495,%r494;
ld.volatile.shared.u64 %rd378,[%r496];
st.global.u64 [%rd386+80],%rd378;
$L__BB0_149:
ret;
}
.visible .entry BarleasePublish(
.param .align 8 .b8 BarleasePublish_param_0[704]
)
.maxntid 512,1,1
{
.reg .pred %p<86>;
.reg .b16 %rs<11>;
.reg .b32 %r<883>;
.reg .b64 %rd<293>;
.shared .align 8 .b8 _ZZ15BarleasePublishE5state[424];
.shared .align 16 .b8 _ZZ15BarleasePublishE4copy[3088];
mov.b64 %rd71,BarleasePublish_param_0;
ld.param.u64 %rd2,[BarleasePublish_param_0+136];
cvta.to.global.u64 %rd72,%rd2;
ld.global.u32 %r1,[%rd72+520];
ld.global.u64 %rd3,[%rd72+504];
ld.global.v2.u32 {%r404,%r405},[%rd72+512];
ld.param.u64 %rd5,[BarleasePublish_param_0+72];
ld.param.u8 %rs1,[BarleasePublish_param_0+88];
setp.eq.s16 %p2,%rs1,0;
@%p2 bra $L__BB1_25;
mov.u32 %r4,%tid.x;
setp.lt.u32 %p3,%r4,256;
@%p3 bra $L__BB1_23;
ld.param.u64 %rd6,[%rd71+168];
add.s32 %r408,%r4,-256;
cvt.u64.u32 %rd284,%r408;
shr.u64 %rd73,%rd5,4;
setp.le.u64 %p4,%rd73,%rd284;
@%p4 bra $L__BB1_21;
$L__BB1_4:
.pragma "nounroll";
setp.ge.u64 %p5,%rd284,%rd73;
@%p5 bra $L__BB1_6;
shl.b64 %rd76,%rd284,4;
add.s64 %rd75,%rd6,%rd76;
ld.volatile.v4.u32 {%r640,%r639,%r638,%r637},[%rd75];
$L__BB1_6:
add.s64 %rd78,%rd284,256;
setp.ge.u64 %p6,%rd78,%rd73;
@%p6 bra $L__BB1_8;
shl.b64 %rd80,%rd284,4;
add.s64 %rd81,%rd6,%rd80;
add.s64 %rd79,%rd81,4096;
ld.volatile.v4.u32 {%r636,%r635,%r634,%r633},[%rd79];
$L__BB1_8:
add.s64 %rd83,%rd284,512;
setp.ge.u64 %p7,%rd83,%rd73;
@%p7 bra $L__BB1_10;
shl.b64 %rd85,%rd284,4;
add.s64 %rd86,%rd6,%rd85;
add.s64 %rd84,%rd86,8192;
ld.volatile.v4.u32 {%r632,%r631,%r630,%r629},[%rd84];
$L__BB1_10:
add.s64 %rd88,%rd284,768;
setp.ge.u64 %p8,%rd88,%rd73;
@%p8 bra $L__BB1_12;
shl.b64 %rd90,%rd284,4;
add.s64 %rd91,%rd6,%rd90;
add.s64 %rd89,%rd91,12288;
ld.volatile.v4.u32 {%r628,%r627,%r626,%r625},[%rd89];
$L__BB1_12:
setp.ge.u64 %p81,%rd284,%rd73;
@%p81 bra $L__BB1_14;
add.s64 %rd270,%rd284,256;
cvt.u32.u64 %r426,%rd270;
shl.b32 %r427,%r426,4;
mov.u32 %r428,_ZZ15BarleasePublishE4copy;
add.s32 %r429,%r428,%r427;
st.shared.v4.u32 [%r429+-4096],{%r640,%r639,%r638,%r637};
$L__BB1_14:
add.s64 %rd274,%rd284,256;
setp.ge.u64 %p82,%rd274,%rd73;
@%p82 bra $L__BB1_16;
add.s64 %rd273,%rd284,256;
cvt.u32.u64 %r430,%rd273;
shl.b32 %r431,%r430,4;
mov.u32 %r432,_ZZ15BarleasePublishE4copy;
add.s32 %r433,%r432,%r431;
st.shared.v4.u32 [%r433],{%r636,%r635,%r634,%r633};
$L__BB1_16:
add.s64 %rd275,%rd284,512;
setp.ge.u64 %p83,%rd275,%rd73;
@%p83 bra $L__BB1_18;
add.s64 %rd272,%rd284,256;
cvt.u32.u64 %r434,%rd272;
shl.b32 %r435,%r434,4;
mov.u32 %r436,_ZZ15BarleasePublishE4copy;
add.s32 %r437,%r436,%r435;
st.shared.v4.u32 [%r437+4096],{%r632,%r631,%r630,%r629};
$L__BB1_18:
add.s64 %rd276,%rd284,768;
setp.ge.u64 %p84,%rd276,%rd73;
@%p84 bra $L__BB1_20;
add.s64 %rd271,%rd284,256;
cvt.u32.u64 %r438,%rd271;
shl.b32 %r439,%r438,4;
mov.u32 %r440,_ZZ15BarleasePublishE4copy;
add.s32 %r441,%r440,%r439;
st.shared.v4.u32 [%r441+8192],{%r628,%r627,%r626,%r625};
$L__BB1_20:
add.s64 %rd284,%rd284,1024;
setp.lt.u64 %p13,%rd284,%rd73;
@%p13 bra $L__BB1_4;
$L__BB1_21:
mov.u32 %r548,%tid.x;
add.s32 %r547,%r548,-256;
ld.param.u64 %rd264,[BarleasePublish_param_0+72];
cvt.u64.u32 %rd104,%r547;
and.b64 %rd105,%rd264,-16;
add.s64 %rd10,%rd105,%rd104;
setp.ge.u64 %p14,%rd10,%rd264;
@%p14 bra $L__BB1_23;
cvta.to.global.u64 %rd106,%rd6;
add.s64 %rd107,%rd106,%rd10;
ld.volatile.global.u8 %rs2,[%rd107];
cvt.u32.u64 %r444,%rd10;
mov.u32 %r445,_ZZ15BarleasePublishE4copy;
add.s32 %r446,%r445,%r444;
st.shared.u8 [%r446],%rs2;
$L__BB1_23:
mov.u32 %r549,%tid.x;
mov.u32 %r448,_ZZ15BarleasePublishE4copy;
{ .reg .b64 %tmp;
cvt.u64.u32 %tmp,%r448;
cvta.shared.u64 %rd285,%tmp; }
setp.gt.u32 %p15,%r549,7;
@%p15 bra $L__BB1_26;
ld.param.u64 %rd269,[BarleasePublish_param_0+72];
mov.u32 %r550,%tid.x;
cvt.u32.u64 %r449,%rd269;
add.s32 %r451,%r550,%r449;
add.s32 %r453,%r448,%r451;
mov.u16 %rs3,0;
st.shared.u8 [%r453],%rs3;
bra.uni $L__BB1_26;
$L__BB1_25:
ld.param.u64 %rd285,[%rd71+168];
$L__BB1_26:
ld.param.u64 %rd266,[BarleasePublish_param_0+136];
cvta.to.global.u64 %rd265,%rd266;
mov.u32 %r641,%tid.x;
setp.gt.u32 %p16,%r641,52;
mul.wide.u32 %rd111,%r641,8;
add.s64 %rd112,%rd265,%rd111;
add.s64 %rd13,%rd112,80;
shl.b32 %r455,%r641,3;
mov.u32 %r456,_ZZ15BarleasePublishE5state;
add.s32 %r102,%r456,%r455;
@%p16 bra $L__BB1_28;
ld.volatile.global.u64 %rd113,[%rd13];
st.shared.u64 [%r102],%rd113;
$L__BB1_28:
bar.sync 0;
and.b32 %r103,%r1,1;
setp.eq.s32 %p17,%r103,0;
@%p17 bra $L__BB1_97;
shr.u32 %r457,%r641,5;
mov.u32 %r458,31;
mov.u32 %r459,0;
mov.u32 %r460,-1;
shfl.sync.idx.b32 %r104|%p1,%r457,%r459,%r458,%r460;
ld.shared.u64 %rd14,[_ZZ15BarleasePublishE5state];
ld.param.u64 %rd114,[%rd71+64];
cvta.to.global.u64 %rd15,%rd114;
ld.param.v2.u32 {%r461,%r462},[%rd71+80];
cvt.u64.u32 %rd115,%r461;
cvt.u64.u32 %rd116,%r462;
add.s64 %rd117,%rd116,95;
add.s32 %r465,%r462,31;
and.b32 %r466,%r465,63;
cvt.u64.u32 %rd118,%r466;
sub.s64 %rd119,%rd117,%rd118;
mul.lo.s64 %rd120,%rd119,%rd115;
add.s64 %rd121,%rd120,8703;
and.b64 %rd16,%rd121,-4096;
ld.shared.u32 %rd122,[_ZZ15BarleasePublishE5state+24];
ld.param.u64 %rd17,[%rd71+72];
setp.lt.u64 %p18,%rd17,4096;
selp.b64 %rd123,256,4096,%p18;
add.s64 %rd124,%rd17,%rd123;
add.s64 %rd125,%rd124,-1;
neg.s64 %rd126,%rd123;
and.b64 %rd127,%rd125,%rd126;
mul.lo.s64 %rd18,%rd127,%rd122;
ld.param.u8 %rs4,[%rd71+88];
setp.eq.s16 %p19,%rs4,0;
setp.ne.s32 %p20,%r641,511;
or.pred %p21,%p20,%p19;
@%p21 bra $L__BB1_31;
add.s64 %rd128,%rd17,7;
and.b64 %rd129,%rd128,-8;
add.s64 %rd130,%rd285,%rd129;
mov.u64 %rd131,0;
st.u64 [%rd130],%rd3;
st.u64 [%rd130+8],%rd131;
$L__BB1_31:
add.s64 %rd132,%rd16,%rd18;
add.s64 %rd19,%rd15,%rd132;
bar.sync 0;
ld.param.u8 %rs5,[%rd71+88];
setp.eq.s16 %p22,%rs5,0;
@%p22 bra $L__BB1_35;
ld.param.u64 %rd133,[%rd71+72];
add.s64 %rd134,%rd133,7;
and.b64 %rd135,%rd134,-8;
add.s64 %rd136,%rd135,13;
mul.hi.u64 %rd137,%rd136,-6148914691236517205;
shr.u64 %rd138,%rd137,2;
cvt.u32.u64 %r105,%rd138;
or.b32 %r106,%r105,7;
setp.gt.u32 %p23,%r641,%r106;
@%p23 bra $L__BB1_57;
ld.param.u64 %rd267,[BarleasePublish_param_0+64];
add.s64 %rd139,%rd14,1;
add.s32 %r107,%r105,-1;
shl.b64 %rd20,%rd139,48;
{
.reg .b64 %lhs;
.reg .b64 %rhs;
shl.b64 %lhs,%rd139,48;
shr.b64 %rhs,%rd139,16;
add.u64 %rd21,%lhs,%rhs;
}
cvta.to.global.u64 %rd140,%rd267;
add.s64 %rd22,%rd140,256;
$L__BB1_34:
.pragma "nounroll";
min.u32 %r467,%r641,%r107;
mul.wide.u32 %rd141,%r467,6;
add.s64 %rd142,%rd285,%rd141;
ld.u16 %rd143,[%rd142];
ld.u16 %r468,[%rd142+2];
mul.wide.u32 %rd144,%r468,65536;
ld.u16 %rd145,[%rd142+4];
shl.b64 %rd146,%rd145,32;
or.b64 %rd147,%rd20,%rd143;
or.b64 %rd148,%rd147,%rd144;
or.b64 %rd149,%rd148,%rd146;
setp.eq.s32 %p24,%r641,%r105;
selp.b64 %rd150,%rd21,0,%p24;
setp.lt.u32 %p25,%r641,%r105;
selp.b64 %rd151,%rd149,%rd150,%p25;
mul.wide.u32 %rd152,%r641,8;
add.s64 %rd153,%rd22,%rd152;
st.volatile.global.u64 [%rd153],%rd151;
add.s32 %r641,%r641,512;
setp.gt.u32 %p26,%r641,%r106;
@%p26 bra $L__BB1_57;
bra.uni $L__BB1_34;
$L__BB1_35:
ld.param.u64 %rd23,[%rd71+72];
shr.u64 %rd24,%rd23,4;
cvt.u64.u32 %rd286,%r641;
setp.le.u64 %p27,%rd24,%rd286;
@%p27 bra $L__BB1_54;
shl.b64 %rd154,%rd286,4;
add.s64 %rd155,%rd154,%rd16;
add.s64 %rd156,%rd155,%rd18;
add.s64 %rd287,%rd15,%rd156;
$L__BB1_37:
.pragma "nounroll";
setp.ge.u64 %p28,%rd286,%rd24;
@%p28 bra $L__BB1_39;
shl.b64 %rd158,%rd286,4;
add.s64 %rd157,%rd285,%rd158;
ld.volatile.v4.u32 {%r640,%r639,%r638,%r637},[%rd157];
$L__BB1_39:
add.s64 %rd29,%rd286,512;
setp.ge.u64 %p29,%rd29,%rd24;
@%p29 bra $L__BB1_41;
shl.b64 %rd160,%rd29,4;
add.s64 %rd159,%rd285,%rd160;
ld.volatile.v4.u32 {%r636,%r635,%r634,%r633},[%rd159];
$L__BB1_41:
add.s64 %rd30,%rd286,1024;
setp.ge.u64 %p30,%rd30,%rd24;
@%p30 bra $L__BB1_43;
shl.b64 %rd162,%rd30,4;
add.s64 %rd161,%rd285,%rd162;
ld.volatile.v4.u32 {%r632,%r631,%r630,%r629},[%rd161];
$L__BB1_43:
add.s64 %rd31,%rd286,1536;
setp.ge.u64 %p31,%rd31,%rd24;
@%p31 bra $L__BB1_45;
shl.b64 %rd164,%rd31,4;
add.s64 %rd163,%rd285,%rd164;
ld.volatile.v4.u32 {%r628,%r627,%r626,%r625},[%rd163];
$L__BB1_45:
@%p28 bra $L__BB1_47;
st.global.v4.u32 [%rd287],{%r640,%r639,%r638,%r637};
$L__BB1_47:
@%p29 bra $L__BB1_49;
st.global.v4.u32 [%rd287+8192],{%r636,%r635,%r634,%r633};
$L__BB1_49:
@%p30 bra $L__BB1_51;
st.global.v4.u32 [%rd287+16384],{%r632,%r631,%r630,%r629};
$L__BB1_51:
@%p31 bra $L__BB1_53;
st.global.v4.u32 [%rd287+24576],{%r628,%r627,%r626,%r625};
$L__BB1_53:
add.s64 %rd287,%rd287,32768;
add.s64 %rd286,%rd286,2048;
setp.lt.u64 %p36,%rd286,%rd24;
@%p36 bra $L__BB1_37;
$L__BB1_54:
ld.param.u64 %rd278,[%rd71+72];
mov.u32 %r551,%tid.x;
cvt.u64.u32 %rd277,%r551;
and.b64 %rd165,%rd278,-16;
add.s64 %rd34,%rd165,%rd277;
setp.ge.u64 %p37,%rd34,%rd278;
@%p37 bra $L__BB1_56;
add.s64 %rd166,%rd285,%rd34;
ld.volatile.u8 %rs6,[%rd166];
add.s64 %rd167,%rd19,%rd34;
st.global.u8 [%rd167],%rs6;
$L__BB1_56:
bar.sync 0;
$L__BB1_57:
ld.param.u64 %rd268,[BarleasePublish_param_0+64];
cvta.to.global.u64 %rd35,%rd268;
setp.ne.s32 %p38,%r104,4;
@%p38 bra $L__BB1_94;
mov.u64 %rd289,%globaltimer;
ld.param.u8 %rs7,[%rd71+88];
setp.eq.s16 %p39,%rs7,0;
@%p39 bra $L__BB1_80;
ld.param.u64 %rd37,[%rd71+72];
mov.u32 %r485,%laneid;
shr.u64 %rd38,%rd37,4;
cvt.u64.u32 %rd39,%r485;
setp.le.u64 %p40,%rd38,%rd39;
@%p40 bra $L__BB1_78;
mov.u64 %rd288,%rd39;
$L__BB1_61:
.pragma "nounroll";
setp.ge.u64 %p41,%rd288,%rd38;
@%p41 bra $L__BB1_63;
shl.b64 %rd170,%rd288,4;
add.s64 %rd169,%rd285,%rd170;
ld.volatile.v4.u32 {%r640,%r639,%r638,%r637},[%rd169];
$L__BB1_63:
add.s64 %rd41,%rd288,32;
setp.ge.u64 %p42,%rd41,%rd38;
@%p42 bra $L__BB1_65;
shl.b64 %rd172,%rd41,4;
add.s64 %rd171,%rd285,%rd172;
ld.volatile.v4.u32 {%r636,%r635,%r634,%r633},[%rd171];
$L__BB1_65:
add.s64 %rd42,%rd288,64;
setp.ge.u64 %p43,%rd42,%rd38;
@%p43 bra $L__BB1_67;
shl.b64 %rd174,%rd42,4;
add.s64 %rd173,%rd285,%rd174;
ld.volatile.v4.u32 {%r632,%r631,%r630,%r629},[%rd173];
$L__BB1_67:
add.s64 %rd43,%rd288,96;
setp.ge.u64 %p44,%rd43,%rd38;
@%p44 bra $L__BB1_69;
shl.b64 %rd176,%rd43,4;
add.s64 %rd175,%rd285,%rd176;
ld.volatile.v4.u32 {%r628,%r627,%r626,%r625},[%rd175];
$L__BB1_69:
shl.b64 %rd177,%rd288,4;
add.s64 %rd44,%rd19,%rd177;
@%p41 bra $L__BB1_71;
st.global.v4.u32 [%rd44],{%r640,%r639,%r638,%r637};
$L__BB1_71:
@%p42 bra $L__BB1_73;
st.global.v4.u32 [%rd44+512],{%r636,%r635,%r634,%r633};
$L__BB1_73:
@%p43 bra $L__BB1_75;
st.global.v4.u32 [%rd44+1024],{%r632,%r631,%r630,%r629};
$L__BB1_75:
@%p44 bra $L__BB1_77;
st.global.v4.u32 [%rd44+1536],{%r628,%r627,%r626,%r625};
$L__BB1_77:
add.s64 %rd288,%rd288,128;
setp.lt.u64 %p49,%rd288,%rd38;
@%p49 bra $L__BB1_61;
$L__BB1_78:
and.b64 %rd178,%rd37,-16;
add.s64 %rd46,%rd178,%rd39;
setp.ge.u64 %p50,%rd46,%rd37;
@%p50 bra $L__BB1_80;
add.s64 %rd179,%rd285,%rd46;
ld.volatile.u8 %rs8,[%rd179];
add.s64 %rd180,%rd19,%rd46;
st.global.u8 [%rd180],%rs8;
$L__BB1_80:
bar.warp.sync -1;
mov.u32 %r502,%laneid;
setp.ne.s32 %p51,%r502,0;
@%p51 bra $L__BB1_94;
ld.shared.u32 %r503,[_ZZ15BarleasePublishE5state+24];
cvt.u64.u32 %rd181,%r503;
ld.param.v2.u32 {%r504,%r505},[%rd71+80];
mov.u64 %rd182,0;
cvt.u64.u32 %rd183,%r505;
add.s64 %rd184,%rd183,95;
add.s32 %r508,%r505,31;
and.b32 %r509,%r508,63;
cvt.u64.u32 %rd185,%r509;
sub.s64 %rd186,%rd184,%rd185;
mul.lo.s64 %rd187,%rd186,%rd181;
add.s64 %rd47,%rd35,%rd187;
st.volatile.global.u64 [%rd47+4616],%rd3;
ld.param.u64 %rd189,[%rd71+72];
st.volatile.global.u64 [%rd47+4624],%rd189;
st.volatile.global.u64 [%rd47+4632],%rd182;
ld.shared.u64 %rd48,[_ZZ15BarleasePublishE5state];
add.s64 %rd190,%rd48,1;
st.shared.u64 [_ZZ15BarleasePublishE5state],%rd190;
ld.shared.u64 %rd191,[_ZZ15BarleasePublishE5state+16];
add.s64 %rd49,%rd191,1;
st.shared.u64 [_ZZ15BarleasePublishE5state+16],%rd49;
add.s32 %r510,%r503,1;
setp.eq.s32 %p52,%r510,%r504;
selp.b32 %r271,0,%r510,%p52;
ld.volatile.shared.u64 %rd192,[_ZZ15BarleasePublishE5state+8];
setp.ge.u64 %p53,%rd190,%rd192;
setp.lt.u64 %p54,%rd190,%rd192;
selp.u32 %r511,1,0,%p54;
st.shared.v2.u32 [_ZZ15BarleasePublishE5state+24],{%r271,%r511};
@%p53 bra $L__BB1_83;
add.s64 %rd193,%rd48,2;
or.b64 %rd194,%rd193,-9223372036854775808;
ld.param.u32 %r512,[%rd71+84];
cvt.u64.u32 %rd195,%r512;
add.s64 %rd196,%rd195,95;
add.s32 %r513,%r512,31;
and.b32 %r514,%r513,63;
cvt.u64.u32 %rd197,%r514;
sub.s64 %rd198,%rd196,%rd197;
cvt.u64.u32 %rd199,%r271;
mul.lo.s64 %rd200,%rd198,%rd199;
add.s64 %rd202,%rd35,%rd200;
st.volatile.global.u64 [%rd202+4608],%rd194;
ld.param.u64 %rd203,[%rd71+136];
cvta.to.global.u64 %rd204,%rd203;
add.s64 %rd205,%rd49,1;
st.volatile.global.u64 [%rd204+640],%rd205;
$L__BB1_83:
fence.acq_rel.sys;
st.volatile.global.u64 [%rd47+4608],%rd190;
st.volatile.global.u64 [%rd35],%rd190;
ld.param.u8 %rs9,[%rd71+88];
setp.ne.s16 %p55,%rs9,0;
@%p55 bra $L__BB1_85;
mov.u64 %rd289,%globaltimer;
$L__BB1_85:
cvt.u32.u64 %r515,%rd289;
sub.s32 %r516,%r515,%r404;
cvt.u64.u32 %rd52,%r516;
setp.lt.u32 %p56,%r516,501;
mov.u64 %rd290,8;
@%p56 bra $L__BB1_87;
cvt.u32.u64 %r517,%rd52;
add.s32 %r518,%r517,-1;
mul.wide.u32 %rd209,%r518,274877907;
shr.u64 %rd210,%rd209,36;
clz.b64 %r519,%rd210;
cvt.u64.u32 %rd211,%r519;
mov.u64 %rd212,62;
sub.s64 %rd213,%rd212,%rd211;
shl.b64 %rd214,%rd213,1;
cvt.u32.u64 %r520,%rd213;
shr.u64 %rd215,%rd210,%r520;
add.s64 %rd216,%rd215,%rd214;
add.s64 %rd217,%rd216,-1;
min.u64 %rd218,%rd217,37;
add.s64 %rd290,%rd218,8;
$L__BB1_87:
mov.u32 %r560,_ZZ15BarleasePublishE5state;
cvt.u32.u64 %r521,%rd290;
add.s32 %r523,%r560,40;
shl.b32 %r524,%r521,3;
add.s32 %r525,%r523,%r524;
ld.shared.u64 %rd219,[%r525+16];
add.s64 %rd220,%rd219,1;
st.shared.u64 [%r525+16],%rd220;
ld.shared.u64 %rd221,[_ZZ15BarleasePublishE5state+40];
shl.b64 %rd222,%rd290,3;
add.s64 %rd223,%rd221,%rd222;
st.volatile.u64 [%rd223],%rd220;
cvt.u32.u64 %r526,%rd52;
setp.eq.s32 %p57,%r526,0;
@%p57 bra $L__BB1_89;
ld.shared.u64 %rd224,[_ZZ15BarleasePublishE5state+88];
add.s64 %rd225,%rd224,%rd52;
st.shared.u64 [_ZZ15BarleasePublishE5state+88],%rd225;
ld.shared.u64 %rd226,[_ZZ15BarleasePublishE5state+40];
st.volatile.u64 [%rd226+32],%rd225;
$L__BB1_89:
ld.shared.u64 %rd227,[_ZZ15BarleasePublishE5state+48];
setp.ge.u64 %p58,%rd227,%rd52;
@%p58 bra $L__BB1_91;
ld.shared.u64 %rd228,[_ZZ15BarleasePublishE5state+80];
add.s64 %rd229,%rd228,1;
st.shared.u64 [_ZZ15BarleasePublishE5state+80],%rd229;
ld.shared.u64 %rd230,[_ZZ15BarleasePublishE5state+40];
st.volatile.u64 [%rd230+24],%rd229;
$L__BB1_91:
ld.shared.u32 %r527,[_ZZ15BarleasePublishE5state+32];
sub.s32 %r272,%r405,%r527;
setp.eq.s32 %p59,%r272,0;
@%p59 bra $L__BB1_93;
cvt.u64.u32 %rd231,%r272;
ld.shared.u64 %rd232,[_ZZ15BarleasePublishE5state+72];
add.s64 %rd233,%rd232,%rd231;
st.shared.u64 [_ZZ15BarleasePublishE5state+72],%rd233;
ld.shared.u64 %rd234,[_ZZ15BarleasePublishE5state+40];
st.volatile.u64 [%rd234+16],%rd233;
$L__BB1_93:
st.shared.u32 [_ZZ15BarleasePublishE5state+32],%r405;
ld.shared.u64 %rd235,[_ZZ15BarleasePublishE5state+64];
add.s64 %rd236,%rd235,1;
st.shared.u64 [_ZZ15BarleasePublishE5state+64],%rd236;
ld.shared.u64 %rd237,[_ZZ15BarleasePublishE5state+40];
st.volatile.u64 [%rd237+8],%rd236;
ld.shared.u64 %rd238,[_ZZ15BarleasePublishE5state+56];
add.s64 %rd239,%rd238,1;
st.shared.u64 [_ZZ15BarleasePublishE5state+56],%rd239;
ld.shared.u64 %rd240,[_ZZ15BarleasePublishE5state+40];
st.volatile.u64 [%rd240],%rd239;
$L__BB1_94:
setp.ne.s32 %p60,%r104,5;
@%p60 bra $L__BB1_96;
ld.volatile.global.u64 %rd241,[%rd35+64];
st.volatile.shared.u64 [_ZZ15BarleasePublishE5state+8],%rd241;
$L__BB1_96:
bar.warp.sync -1;
$L__BB1_97:
ld.param.u32 %r305,[%rd71+184];
setp.eq.s32 %p61,%r305,0;
@%p61 bra $L__BB1_125;
mov.u32 %r552,%tid.x;
cvt.u64.u32 %rd55,%r552;
mov.u32 %r818,0;
$L__BB1_99:
and.b32 %r553,%r1,1;
cvt.u64.u32 %rd56,%r818;
setp.ne.s32 %p62,%r553,0;
@%p62 bra $L__BB1_101;
bra.uni $L__BB1_100;
$L__BB1_101:
shl.b64 %rd244,%rd56,5;
add.s64 %rd245,%rd71,%rd244;
add.s64 %rd291,%rd245,200;
bra.uni $L__BB1_102;
$L__BB1_100:
shl.b64 %rd242,%rd56,5;
add.s64 %rd243,%rd71,%rd242;
add.s64 %rd291,%rd243,208;
$L__BB1_102:
ld.param.u64 %rd60,[%rd291];
setp.eq.s64 %p63,%rd60,0;
@%p63 bra $L__BB1_124;
shl.b64 %rd246,%rd56,5;
add.s64 %rd247,%rd71,%rd246;
ld.param.u64 %rd248,[%rd247+192];
cvta.to.global.u64 %rd61,%rd248;
ld.param.u64 %rd62,[%rd247+216];
shr.u64 %rd63,%rd62,4;
setp.le.u64 %p64,%rd63,%rd55;
@%p64 bra $L__BB1_122;
mov.u64 %rd292,%rd55;
$L__BB1_105:
.pragma "nounroll";
setp.ge.u64 %p65,%rd292,%rd63;
@%p65 bra $L__BB1_107;
shl.b64 %rd250,%rd292,4;
add.s64 %rd249,%rd60,%rd250;
ld.volatile.v4.u32 {%r640,%r639,%r638,%r637},[%rd249];
$L__BB1_107:
add.s64 %rd65,%rd292,512;
setp.ge.u64 %p66,%rd65,%rd63;
@%p66 bra $L__BB1_109;
shl.b64 %rd252,%rd65,4;
add.s64 %rd251,%rd60,%rd252;
ld.volatile.v4.u32 {%r636,%r635,%r634,%r633},[%rd251];
$L__BB1_109:
add.s64 %rd66,%rd292,1024;
setp.ge.u64 %p67,%rd66,%rd63;
@%p67 bra $L__BB1_111;
shl.b64 %rd254,%rd66,4;
add.s64 %rd253,%rd60,%rd254;
ld.volatile.v4.u32 {%r632,%r631,%r630,%r629},[%rd253];
$L__BB1_111:
add.s64 %rd67,%rd292,1536;
setp.ge.u64 %p68,%rd67,%rd63;
@%p68 bra $L__BB1_113;
shl.b64 %rd256,%rd67,4;
add.s64 %rd255,%rd60,%rd256;
ld.volatile.v4.u32 {%r628,%r627,%r626,%r625},[%rd255];
$L__BB1_113:
shl.b64 %rd257,%rd292,4;
add.s64 %rd68,%rd61,%rd257;
@%p65 bra $L__BB1_115;
st.global.v4.u32 [%rd68],{%r640,%r639,%r638,%r637};
$L__BB1_115:
@%p66 bra $L__BB1_117;
st.global.v4.u32 [%rd68+8192],{%r636,%r635,%r634,%r633};
$L__BB1_117:
@%p67 bra $L__BB1_119;
st.global.v4.u32 [%rd68+16384],{%r632,%r631,%r630,%r629};
$L__BB1_119:
@%p68 bra $L__BB1_121;
st.global.v4.u32 [%rd68+24576],{%r628,%r627,%r626,%r625};
$L__BB1_121:
add.s64 %rd292,%rd292,2048;
setp.lt.u64 %p73,%rd292,%rd63;
@%p73 bra $L__BB1_105;
$L__BB1_122:
and.b64 %rd258,%rd62,-16;
add.s64 %rd70,%rd258,%rd55;
setp.ge.u64 %p74,%rd70,%rd62;
@%p74 bra $L__BB1_124;
cvta.to.global.u64 %rd259,%rd60;
add.s64 %rd260,%rd259,%rd70;
ld.volatile.global.u8 %rs10,[%rd260];
add.s64 %rd261,%rd61,%rd70;
st.global.u8 [%rd261],%rs10;
$L__BB1_124:
cvt.u32.u64 %r545,%rd56;
add.s32 %r818,%r545,1;
setp.lt.u32 %p75,%r818,%r305;
@%p75 bra $L__BB1_99;
$L__BB1_125:
mov.u32 %r554,%tid.x;
setp.gt.u32 %p85,%r554,52;
bar.sync 0;
@%p85 bra $L__BB1_127;
mov.u32 %r559,%tid.x;
shl.b32 %r558,%r559,3;
mov.u32 %r557,_ZZ15BarleasePublishE5state;
add.s32 %r556,%r557,%r558;
ld.param.u64 %rd283,[BarleasePublish_param_0+136];
mul.wide.u32 %rd282,%r559,8;
cvta.to.global.u64 %rd281,%rd283;
add.s64 %rd280,%rd281,%rd282;
add.s64 %rd279,%rd280,80;
ld.volatile.shared.u64 %rd262,[%r556];
st.global.u64 [%rd279],%rd262;
$L__BB1_127:
mov.u32 %r555,%tid.x;
setp.ne.s32 %p77,%r555,0;
@%p77 bra $L__BB1_130;
and.b32 %r546,%r1,4;
setp.eq.s32 %p78,%r546,0;
setp.ne.s32 %p79,%r1,3;
and.pred %p80,%p79,%p78;
@%p80 bra $L__BB1_130;
ld.param.u64 %rd263,[%rd71+176];
{ // callseq 0,0
.reg .b32 temp_param_reg;
.param .b64 param0;
st.param.b64 [param0+0],%rd263;
.param .b32 param1;
st.param.b32 [param1+0],0;
call.uni 
cudaGraphSetConditional,
(
param0,
param1
);
} // callseq 0
$L__BB1_130:
ret;
}
)ptx"
