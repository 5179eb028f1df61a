// Generated from graph_kernel.cu by ./dev format. Do not edit. Sources: 91926de20d95f7af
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
.reg .pred %p<119>;
.reg .b16 %rs<9>;
.reg .b32 %r<527>;
.reg .b64 %rd<362>;
.shared .align 8 .b8 _ZZ13BarleaseAwaitE12intake_state[72];
.shared .align 8 .b8 _ZZ13BarleaseAwaitE12outlet_state[424];
.shared .align 16 .b8 _ZZ13BarleaseAwaitE6polled[768];
.shared .align 8 .u64 _ZZ13BarleaseAwaitE7arrival_$_0;
.shared .align 8 .u32 _ZZ13BarleaseAwaitE7arrival_$_1;
.shared .align 4 .u32 _ZZ13BarleaseAwaitE7arrival_$_2;
mov.b64 %rd107,BarleaseAwait_param_0;
add.s64 %rd1,%rd107,136;
ld.param.u64 %rd2,[BarleaseAwait_param_0+136];
cvta.to.global.u64 %rd109,%rd2;
mov.u32 %r1,%tid.x;
setp.gt.u32 %p5,%r1,8;
mul.wide.u32 %rd110,%r1,8;
add.s64 %rd3,%rd109,%rd110;
shl.b32 %r203,%r1,3;
mov.u32 %r204,_ZZ13BarleaseAwaitE12intake_state;
add.s32 %r2,%r204,%r203;
@%p5 bra $L__BB0_2;
ld.volatile.global.u64 %rd111,[%rd3];
st.shared.u64 [%r2],%rd111;
$L__BB0_2:
setp.lt.u32 %p6,%r1,53;
@%p6 bra $L__BB0_3;
bra.uni $L__BB0_4;
$L__BB0_3:
ld.volatile.global.u64 %rd112,[%rd3+72];
mov.u32 %r206,_ZZ13BarleaseAwaitE12outlet_state;
add.s32 %r207,%r206,%r203;
st.shared.u64 [%r207],%rd112;
$L__BB0_4:
bar.sync 0;
mov.u32 %r208,%laneid;
mov.u32 %r210,0;
mov.u32 %r211,31;
mov.u32 %r212,-1;
shfl.sync.idx.b32 %r3|%p7,%r1,%r208,%r211,%r212;
shr.u32 %r213,%r3,5;
shfl.sync.idx.b32 %r4|%p8,%r213,%r210,%r211,%r212;
ld.param.v2.u32 {%r214,%r215},[%rd1+-120];
ld.param.u64 %rd4,[%rd1+-136];
cvta.to.global.u64 %rd5,%rd4;
ld.param.u64 %rd6,[%rd1+-72];
ld.param.u64 %rd7,[%rd1+-128];
add.s64 %rd8,%rd5,256;
bra.uni $L__BB0_5;
$L__BB0_19:
mov.u64 %rd142,1;
st.volatile.global.u64 [%rd12+72],%rd142;
mov.u32 %r394,4;
bra.uni $L__BB0_23;
$L__BB0_48:
ld.shared.u64 %rd42,[_ZZ13BarleaseAwaitE12intake_state+24];
ld.shared.u32 %r33,[_ZZ13BarleaseAwaitE12intake_state+32];
cvt.u64.u32 %rd220,%r33;
ld.param.u32 %r34,[%rd1+-116];
cvt.u64.u32 %rd221,%r34;
add.s64 %rd222,%rd221,95;
add.s32 %r291,%r34,31;
and.b32 %r292,%r291,63;
cvt.u64.u32 %rd223,%r292;
sub.s64 %rd224,%rd222,%rd223;
mul.lo.s64 %rd225,%rd224,%rd220;
add.s64 %rd227,%rd5,%rd225;
ld.volatile.global.u64 %rd43,[%rd227+4616];
ld.volatile.global.u64 %rd44,[%rd227+4624];
ld.param.v2.u32 {%r293,%r294},[%rd1+-120];
cvt.u64.u32 %rd228,%r293;
cvt.u64.u32 %rd229,%r294;
add.s64 %rd230,%rd229,95;
add.s32 %r297,%r294,31;
and.b32 %r298,%r297,63;
cvt.u64.u32 %rd231,%r298;
sub.s64 %rd232,%rd230,%rd231;
mul.lo.s64 %rd233,%rd232,%rd228;
add.s64 %rd234,%rd233,8703;
and.b64 %rd235,%rd234,-4096;
ld.param.u64 %rd46,[%rd1+-128];
setp.lt.u64 %p65,%rd46,4096;
selp.b64 %rd236,256,4096,%p65;
add.s64 %rd237,%rd46,%rd236;
add.s64 %rd238,%rd237,-1;
neg.s64 %rd239,%rd236;
and.b64 %rd240,%rd238,%rd239;
mul.lo.s64 %rd241,%rd240,%rd220;
add.s64 %rd47,%rd235,%rd241;
shr.u64 %rd48,%rd46,4;
cvt.u64.u32 %rd242,%r1;
setp.le.u64 %p66,%rd48,%rd242;
@%p66 bra $L__BB0_67;
ld.param.u64 %rd325,[%rd1+-136];
mul.wide.u32 %rd243,%r1,16;
add.s64 %rd244,%rd325,%rd243;
add.s64 %rd355,%rd244,%rd47;
mov.u64 %rd354,%rd242;
$L__BB0_50:
.pragma "nounroll";
ld.param.u64 %rd334,[%rd1+-128];
shr.u64 %rd333,%rd334,4;
setp.ge.u64 %p67,%rd354,%rd333;
@%p67 bra $L__BB0_52;
ld.volatile.v4.u32 {%r414,%r413,%r412,%r411},[%rd355];
$L__BB0_52:
ld.param.u64 %rd329,[%rd1+-128];
shr.u64 %rd328,%rd329,4;
add.s64 %rd53,%rd354,512;
setp.ge.u64 %p68,%rd53,%rd328;
@%p68 bra $L__BB0_54;
add.s64 %rd341,%rd355,8192;
ld.volatile.v4.u32 {%r418,%r417,%r416,%r415},[%rd341];
$L__BB0_54:
ld.param.u64 %rd336,[%rd1+-128];
shr.u64 %rd335,%rd336,4;
add.s64 %rd247,%rd354,1024;
setp.ge.u64 %p69,%rd247,%rd335;
@%p69 bra $L__BB0_56;
add.s64 %rd345,%rd355,16384;
ld.volatile.v4.u32 {%r422,%r421,%r420,%r419},[%rd345];
$L__BB0_56:
ld.param.u64 %rd331,[%rd1+-128];
shr.u64 %rd330,%rd331,4;
add.s64 %rd56,%rd354,1536;
setp.ge.u64 %p70,%rd56,%rd330;
@%p70 bra $L__BB0_58;
add.s64 %rd346,%rd355,24576;
ld.volatile.v4.u32 {%r426,%r425,%r424,%r423},[%rd346];
$L__BB0_58:
ld.param.u64 %rd340,[%rd1+-128];
shr.u64 %rd339,%rd340,4;
setp.ge.u64 %p115,%rd354,%rd339;
ld.param.u64 %rd332,[%rd1+24];
cvta.to.global.u64 %rd250,%rd332;
shl.b64 %rd251,%rd354,4;
add.s64 %rd58,%rd250,%rd251;
@%p115 bra $L__BB0_60;
st.global.v4.u32 [%rd58],{%r414,%r413,%r412,%r411};
$L__BB0_60:
ld.param.u64 %rd316,[%rd1+-128];
shr.u64 %rd315,%rd316,4;
add.s64 %rd314,%rd354,512;
setp.ge.u64 %p112,%rd314,%rd315;
@%p112 bra $L__BB0_62;
st.global.v4.u32 [%rd58+8192],{%r418,%r417,%r416,%r415};
$L__BB0_62:
ld.param.u64 %rd344,[%rd1+-128];
shr.u64 %rd343,%rd344,4;
add.s64 %rd342,%rd354,1024;
setp.ge.u64 %p116,%rd342,%rd343;
@%p116 bra $L__BB0_64;
st.global.v4.u32 [%rd58+16384],{%r422,%r421,%r420,%r419};
$L__BB0_64:
ld.param.u64 %rd319,[%rd1+-128];
shr.u64 %rd318,%rd319,4;
add.s64 %rd317,%rd354,1536;
setp.ge.u64 %p113,%rd317,%rd318;
@%p113 bra $L__BB0_66;
st.global.v4.u32 [%rd58+24576],{%r426,%r425,%r424,%r423};
$L__BB0_66:
ld.param.u64 %rd338,[%rd1+-128];
shr.u64 %rd337,%rd338,4;
add.s64 %rd355,%rd355,32768;
add.s64 %rd354,%rd354,2048;
setp.lt.u64 %p75,%rd354,%rd337;
@%p75 bra $L__BB0_50;
$L__BB0_67:
and.b64 %rd254,%rd46,-16;
add.s64 %rd61,%rd254,%rd242;
setp.ge.u64 %p76,%rd61,%rd46;
@%p76 bra $L__BB0_69;
ld.param.u64 %rd327,[%rd1+-136];
ld.param.u64 %rd326,[%rd1+24];
add.s64 %rd255,%rd47,%rd61;
cvta.to.global.u64 %rd256,%rd327;
add.s64 %rd257,%rd256,%rd255;
ld.volatile.global.u8 %rs6,[%rd257];
cvta.to.global.u64 %rd258,%rd326;
add.s64 %rd259,%rd258,%rd61;
st.global.u8 [%rd259],%rs6;
$L__BB0_69:
setp.ne.s32 %p77,%r3,0;
st.shared.u64 [_ZZ13BarleaseAwaitE7arrival_$_0],%rd43;
bar.sync 0;
mov.u32 %r443,1;
@%p77 bra $L__BB0_72;
ld.volatile.global.u64 %rd268,[%rd227+4608];
setp.ne.s64 %p78,%rd268,%rd42;
mov.u32 %r443,0;
@%p78 bra $L__BB0_72;
ld.param.u64 %rd269,[%rd1+-128];
setp.eq.s64 %p79,%rd44,%rd269;
selp.u32 %r443,1,0,%p79;
$L__BB0_72:
{ 
.reg .pred %p1; 
.reg .pred %p2; 
setp.ne.u32 %p1,%r443,0; 
bar.red.and.pred %p2,0,%p1; 
selp.u32 %r323,1,0,%p2; 
}
setp.ne.s32 %p80,%r323,0;
mov.u32 %r444,0;
@%p80 bra $L__BB0_76;
@%p77 bra $L__BB0_75;
add.s64 %rd270,%rd42,1;
ld.shared.u64 %rd271,[_ZZ13BarleaseAwaitE12intake_state];
sub.s64 %rd272,%rd270,%rd271;
ld.shared.u64 %rd273,[_ZZ13BarleaseAwaitE12intake_state+16];
add.s64 %rd274,%rd272,%rd273;
st.shared.u64 [_ZZ13BarleaseAwaitE12intake_state+16],%rd274;
st.shared.u64 [_ZZ13BarleaseAwaitE12intake_state],%rd270;
$L__BB0_75:
bar.sync 0;
mov.u32 %r444,-1;
$L__BB0_76:
add.s32 %r461,%r444,%r461;
bra.uni $L__BB0_77;
$L__BB0_5:
setp.ne.s32 %p9,%r4,4;
@%p9 bra $L__BB0_10;
ld.shared.u32 %r217,[_ZZ13BarleaseAwaitE12outlet_state+28];
or.b32 %r218,%r217,%r208;
setp.ne.s32 %p10,%r218,0;
@%p10 bra $L__BB0_9;
cvta.to.global.u64 %rd113,%rd6;
ld.volatile.global.u64 %rd114,[%rd113+64];
st.shared.u64 [_ZZ13BarleaseAwaitE12outlet_state+8],%rd114;
ld.volatile.shared.u64 %rd115,[_ZZ13BarleaseAwaitE12outlet_state+8];
ld.shared.u64 %rd9,[_ZZ13BarleaseAwaitE12outlet_state];
setp.ge.u64 %p11,%rd9,%rd115;
setp.lt.u64 %p12,%rd9,%rd115;
selp.u32 %r219,1,0,%p12;
st.shared.u32 [_ZZ13BarleaseAwaitE12outlet_state+28],%r219;
@%p11 bra $L__BB0_9;
add.s64 %rd116,%rd9,1;
or.b64 %rd117,%rd116,-9223372036854775808;
ld.shared.u32 %rd118,[_ZZ13BarleaseAwaitE12outlet_state+24];
ld.param.u32 %r220,[%rd1+-52];
cvt.u64.u32 %rd119,%r220;
add.s64 %rd120,%rd119,95;
add.s32 %r221,%r220,31;
and.b32 %r222,%r221,63;
cvt.u64.u32 %rd121,%r222;
sub.s64 %rd122,%rd120,%rd121;
mul.lo.s64 %rd123,%rd122,%rd118;
add.s64 %rd125,%rd113,%rd123;
st.volatile.global.u64 [%rd125+4608],%rd117;
ld.shared.u64 %rd126,[_ZZ13BarleaseAwaitE12outlet_state+16];
add.s64 %rd127,%rd126,1;
ld.param.u64 %rd128,[%rd1];
cvta.to.global.u64 %rd129,%rd128;
st.volatile.global.u64 [%rd129+640],%rd127;
fence.acq_rel.sys;
$L__BB0_9:
bar.warp.sync -1;
$L__BB0_10:
setp.eq.s32 %p13,%r4,0;
@%p13 bra $L__BB0_24;
setp.ne.s32 %p15,%r4,6;
mov.pred %p118,0;
@%p15 bra $L__BB0_42;
setp.ne.s32 %p16,%r208,0;
mov.u32 %r225,0;
mov.u32 %r394,%r225;
@%p16 bra $L__BB0_23;
ld.param.u64 %rd131,[%rd1+-8];
cvta.to.global.u64 %rd12,%rd131;
mov.u64 %rd130,%globaltimer;
ld.shared.u64 %rd349,[_ZZ13BarleaseAwaitE12intake_state+48];
setp.ne.s64 %p17,%rd349,0;
@%p17 bra $L__BB0_15;
ld.shared.u64 %rd132,[_ZZ13BarleaseAwaitE12intake_state+40];
add.s64 %rd133,%rd132,1;
st.shared.u64 [_ZZ13BarleaseAwaitE12intake_state+40],%rd133;
st.volatile.global.u64 [%rd12+64],%rd133;
st.shared.u64 [_ZZ13BarleaseAwaitE12intake_state+48],%rd130;
mov.u64 %rd349,%rd130;
$L__BB0_15:
ld.shared.u64 %rd350,[_ZZ13BarleaseAwaitE12intake_state+64];
setp.ne.s64 %p18,%rd350,0;
@%p18 bra $L__BB0_21;
ld.shared.u64 %rd135,[_ZZ13BarleaseAwaitE12intake_state+56];
sub.s64 %rd136,%rd130,%rd135;
setp.lt.u64 %p19,%rd136,100000;
mov.u64 %rd350,0;
@%p19 bra $L__BB0_21;
st.shared.u64 [_ZZ13BarleaseAwaitE12intake_state+56],%rd130;
ld.shared.u64 %rd137,[_ZZ13BarleaseAwaitE12intake_state+40];
ld.volatile.global.u64 %rd138,[%rd12];
setp.gt.u64 %p20,%rd138,%rd137;
@%p20 bra $L__BB0_20;
bra.uni $L__BB0_18;
$L__BB0_20:
st.shared.u64 [_ZZ13BarleaseAwaitE12intake_state+64],%rd130;
mov.u64 %rd350,%rd130;
bra.uni $L__BB0_21;
$L__BB0_24:
ld.param.u64 %rd145,[%rd1];
cvta.to.global.u64 %rd17,%rd145;
mov.u64 %rd144,%globaltimer;
$L__BB0_25:
ld.shared.u64 %rd146,[_ZZ13BarleaseAwaitE12intake_state+8];
ld.volatile.global.u64 %rd147,[%rd17+640];
setp.gt.u64 %p28,%rd147,%rd146;
mov.u32 %r233,-1;
vote.sync.all.pred %p29,%p28,%r233;
@%p29 bra $L__BB0_27;
mov.u64 %rd148,%globaltimer;
sub.s64 %rd149,%rd148,%rd144;
setp.gt.u64 %p31,%rd149,19999;
vote.sync.any.pred %p32,%p31,%r233;
mov.pred %p117,0;
@%p32 bra $L__BB0_41;
bra.uni $L__BB0_25;
$L__BB0_27:
ld.param.u8 %rs2,[%rd1+16];
setp.eq.s16 %p33,%rs2,0;
@%p33 bra $L__BB0_32;
ld.param.u64 %rd151,[%rd1+-128];
add.s64 %rd152,%rd151,7;
and.b64 %rd153,%rd152,-8;
add.s64 %rd154,%rd153,13;
mul.hi.u64 %rd155,%rd154,-6148914691236517205;
shr.u64 %rd156,%rd155,2;
cvt.u32.u64 %r27,%rd156;
ld.shared.u64 %rd19,[_ZZ13BarleaseAwaitE12intake_state];
mov.u64 %rd150,%globaltimer;
ld.shared.u64 %rd157,[_ZZ13BarleaseAwaitE12intake_state+16];
ld.shared.u64 %rd158,[_ZZ13BarleaseAwaitE12intake_state];
sub.s64 %rd159,%rd158,%rd157;
cvt.u32.u64 %r28,%rd159;
mov.u32 %r239,_ZZ13BarleaseAwaitE6polled;
mad.lo.s32 %r240,%r208,6,%r239;
mov.u32 %r241,31;
mov.u32 %r242,-1;
shfl.sync.idx.b32 %r29|%p34,%r240,%r208,%r241,%r242;
shl.b64 %rd160,%rd155,1;
and.b64 %rd161,%rd160,34359738360;
add.s64 %rd21,%rd8,%rd161;
ld.volatile.global.u64 %rd162,[%rd21];
{
.reg .b64 %lhs;
.reg .b64 %rhs;
shl.b64 %lhs,%rd162,16;
shr.b64 %rhs,%rd162,48;
add.u64 %rd163,%lhs,%rhs;
}
and.b64 %rd351,%rd163,9223372036854775807;
$L__BB0_29:
mov.u32 %r377,-1;
min.u32 %r247,%r208,%r27;
mul.wide.u32 %rd165,%r247,8;
add.s64 %rd166,%rd8,%rd165;
ld.volatile.global.u64 %rd24,[%rd166];
add.s32 %r248,%r208,32;
min.u32 %r249,%r248,%r27;
mul.wide.u32 %rd167,%r249,8;
add.s64 %rd168,%rd8,%rd167;
ld.volatile.global.u64 %rd25,[%rd168];
add.s32 %r250,%r208,64;
min.u32 %r251,%r250,%r27;
mul.wide.u32 %rd169,%r251,8;
add.s64 %rd170,%rd8,%rd169;
ld.volatile.global.u64 %rd26,[%rd170];
add.s32 %r252,%r208,96;
min.u32 %r253,%r252,%r27;
mul.wide.u32 %rd171,%r253,8;
add.s64 %rd172,%rd8,%rd171;
ld.volatile.global.u64 %rd27,[%rd172];
ld.volatile.global.u64 %rd173,[%rd21];
mov.u64 %rd164,%globaltimer;
xor.b64 %rd174,%rd24,%rd173;
xor.b64 %rd175,%rd25,%rd173;
or.b64 %rd176,%rd175,%rd174;
xor.b64 %rd177,%rd26,%rd173;
or.b64 %rd178,%rd177,%rd176;
xor.b64 %rd179,%rd27,%rd173;
or.b64 %rd180,%rd179,%rd178;
{
.reg .b64 %lhs;
.reg .b64 %rhs;
shl.b64 %lhs,%rd173,16;
shr.b64 %rhs,%rd173,48;
add.u64 %rd181,%lhs,%rhs;
}
and.b64 %rd29,%rd181,9223372036854775807;
and.b64 %rd182,%rd180,-281474976710656;
setp.eq.s64 %p35,%rd182,0;
setp.ge.u64 %p36,%rd29,%rd19;
and.pred %p37,%p36,%p35;
sub.s64 %rd183,%rd29,%rd351;
setp.lt.u64 %p38,%rd183,32768;
and.pred %p39,%p38,%p37;
vote.sync.all.pred %p40,%p39,%r377;
@%p40 bra $L__BB0_31;
sub.s64 %rd184,%rd164,%rd150;
setp.gt.u64 %p42,%rd184,499999;
mov.u32 %r256,-1;
vote.sync.any.pred %p43,%p42,%r256;
mov.pred %p117,0;
mov.u64 %rd351,%rd29;
@%p43 bra $L__BB0_41;
bra.uni $L__BB0_29;
$L__BB0_32:
mov.u64 %rd193,%globaltimer;
ld.shared.u64 %rd352,[_ZZ13BarleaseAwaitE12intake_state];
$L__BB0_33:
mov.u64 %rd32,%rd352;
ld.param.v2.u32 {%r260,%r261},[%rd1+-120];
cvt.u64.u32 %rd33,%r260;
add.s64 %rd194,%rd32,-1;
and.b64 %rd195,%rd194,-4294967296;
setp.eq.s64 %p45,%rd195,0;
@%p45 bra $L__BB0_35;
rem.u64 %rd353,%rd194,%rd33;
bra.uni $L__BB0_36;
$L__BB0_35:
cvt.u32.u64 %r262,%rd33;
cvt.u32.u64 %r263,%rd194;
rem.u32 %r264,%r263,%r262;
cvt.u64.u32 %rd353,%r264;
$L__BB0_36:
cvt.u64.u32 %rd198,%r261;
add.s64 %rd199,%rd198,95;
add.s32 %r265,%r261,31;
and.b32 %r266,%r265,63;
cvt.u64.u32 %rd200,%r266;
sub.s64 %rd201,%rd199,%rd200;
mul.lo.s64 %rd202,%rd201,%rd353;
$L__BB0_37:
add.s64 %rd348,%rd4,%rd202;
add.s64 %rd347,%rd348,4608;
mov.u64 %rd204,%globaltimer;
ld.volatile.global.u64 %rd39,[%rd5];
ld.acquire.sys.u64 %rd205,[%rd347];
setp.eq.s64 %p46,%rd205,%rd32;
and.b64 %rd207,%rd39,9223372036854775807;
setp.le.u64 %p47,%rd207,%rd32;
and.pred %p48,%p46,%p47;
mov.u32 %r267,-1;
vote.sync.all.pred %p49,%p48,%r267;
@%p49 bra $L__BB0_40;
sub.s64 %rd208,%rd204,%rd193;
setp.gt.u64 %p51,%rd208,499999;
vote.sync.any.pred %p52,%p51,%r267;
mov.pred %p117,0;
@%p52 bra $L__BB0_41;
mov.b64 {%r271,%r272},%rd39;
mov.u32 %r275,31;
mov.u32 %r276,0;
mov.u32 %r277,-1;
shfl.sync.idx.b32 %r274|%p53,%r272,%r276,%r275,%r277;
shfl.sync.idx.b32 %r273|%p54,%r271,%r276,%r275,%r277;
mov.b64 %rd210,{%r273,%r274};
and.b64 %rd352,%rd210,9223372036854775807;
setp.lt.u64 %p55,%rd32,%rd352;
@%p55 bra $L__BB0_33;
bra.uni $L__BB0_37;
$L__BB0_31:
st.shared.u16 [%r29],%rd24;
shr.u64 %rd185,%rd24,16;
st.shared.u16 [%r29+2],%rd185;
shr.u64 %rd186,%rd24,32;
st.shared.u16 [%r29+4],%rd186;
st.shared.u16 [%r29+192],%rd25;
shr.u64 %rd187,%rd25,16;
st.shared.u16 [%r29+194],%rd187;
shr.u64 %rd188,%rd25,32;
st.shared.u16 [%r29+196],%rd188;
st.shared.u16 [%r29+384],%rd26;
shr.u64 %rd189,%rd26,16;
st.shared.u16 [%r29+386],%rd189;
shr.u64 %rd190,%rd26,32;
st.shared.u16 [%r29+388],%rd190;
st.shared.u16 [%r29+576],%rd27;
shr.u64 %rd191,%rd27,16;
st.shared.u16 [%r29+578],%rd191;
shr.u64 %rd192,%rd27,32;
st.shared.u16 [%r29+580],%rd192;
st.shared.u64 [_ZZ13BarleaseAwaitE12intake_state+24],%rd29;
st.shared.u32 [_ZZ13BarleaseAwaitE7arrival_$_1],%rd164;
cvt.u32.u64 %r258,%rd29;
sub.s32 %r259,%r258,%r28;
st.shared.u32 [_ZZ13BarleaseAwaitE7arrival_$_2],%r259;
mov.pred %p117,-1;
bra.uni $L__BB0_41;
$L__BB0_40:
ld.shared.u64 %rd211,[_ZZ13BarleaseAwaitE12intake_state+16];
ld.shared.u64 %rd212,[_ZZ13BarleaseAwaitE12intake_state];
sub.s64 %rd213,%rd212,%rd211;
cvt.u32.u64 %r278,%rd213;
st.shared.u64 [_ZZ13BarleaseAwaitE12intake_state+24],%rd32;
st.shared.u32 [_ZZ13BarleaseAwaitE7arrival_$_1],%rd204;
cvt.u32.u64 %r279,%rd32;
sub.s32 %r280,%r279,%r278;
st.shared.u32 [_ZZ13BarleaseAwaitE7arrival_$_2],%r280;
st.shared.u32 [_ZZ13BarleaseAwaitE12intake_state+32],%rd353;
mov.pred %p117,-1;
$L__BB0_41:
setp.eq.s32 %p57,%r208,0;
and.pred %p118,%p57,%p117;
bra.uni $L__BB0_42;
$L__BB0_18:
sub.s64 %rd140,%rd130,%rd349;
ld.param.u64 %rd141,[%rd1+8];
setp.lt.u64 %p21,%rd140,%rd141;
@%p21 bra $L__BB0_21;
bra.uni $L__BB0_19;
$L__BB0_21:
sub.s64 %rd143,%rd130,%rd350;
setp.eq.s64 %p22,%rd350,0;
selp.b64 %rd16,0,%rd143,%p22;
setp.gt.u64 %p23,%rd16,999999;
mov.u32 %r394,4;
@%p23 bra $L__BB0_23;
setp.lt.u64 %p24,%rd16,100000;
ld.param.u8 %rs1,[%rd1+17];
setp.eq.s16 %p25,%rs1,0;
and.pred %p26,%p24,%p25;
selp.b32 %r394,0,2,%p26;
$L__BB0_23:
mov.u32 %r228,31;
mov.u32 %r230,-1;
shfl.sync.idx.b32 %r231|%p27,%r394,%r225,%r228,%r230;
setp.lt.u32 %p118,%r208,%r231;
$L__BB0_42:
selp.u32 %r281,1,0,%p118;
{ 
.reg .pred %p1; 
setp.ne.u32 %p1,%r281,0; 
bar.red.popc.u32 %r461,0,%p1; 
}
and.b32 %r282,%r461,1;
setp.eq.b32 %p58,%r282,1;
mov.pred %p59,0;
xor.pred %p60,%p58,%p59;
not.pred %p61,%p60;
@%p61 bra $L__BB0_77;
ld.param.u8 %rs3,[%rd1+16];
setp.eq.s16 %p62,%rs3,0;
@%p62 bra $L__BB0_48;
cvt.u32.u64 %r283,%rd7;
setp.ge.u32 %p63,%r3,%r283;
@%p63 bra $L__BB0_46;
ld.param.u64 %rd324,[%rd1+24];
mov.u32 %r284,_ZZ13BarleaseAwaitE6polled;
add.s32 %r285,%r284,%r3;
ld.shared.u8 %rs4,[%r285];
cvta.to.global.u64 %rd214,%rd324;
cvt.u64.u32 %rd215,%r3;
add.s64 %rd216,%rd214,%rd215;
st.global.u8 [%rd216],%rs4;
$L__BB0_46:
add.s32 %r286,%r3,512;
setp.ge.u32 %p64,%r286,%r283;
@%p64 bra $L__BB0_77;
ld.param.u64 %rd323,[%rd1+24];
mov.u32 %r288,_ZZ13BarleaseAwaitE6polled;
add.s32 %r289,%r288,%r3;
ld.shared.u8 %rs5,[%r289+512];
cvt.u64.u32 %rd217,%r286;
cvta.to.global.u64 %rd218,%rd323;
add.s64 %rd219,%rd218,%rd217;
st.global.u8 [%rd219],%rs5;
$L__BB0_77:
and.b32 %r325,%r461,5;
setp.eq.s32 %p82,%r325,0;
@%p82 bra $L__BB0_5;
setp.ne.s32 %p83,%r3,480;
@%p83 bra $L__BB0_94;
and.b32 %r326,%r461,1;
setp.eq.b32 %p84,%r326,1;
not.pred %p85,%p84;
ld.param.u8 %rs7,[%rd1+16];
setp.eq.s16 %p86,%rs7,0;
or.pred %p87,%p85,%p86;
@%p87 bra $L__BB0_93;
ld.param.u32 %r327,[%rd1+-128];
add.s32 %r328,%r327,7;
and.b32 %r329,%r328,-8;
mov.u32 %r330,_ZZ13BarleaseAwaitE6polled;
add.s32 %r331,%r330,%r329;
ld.shared.u64 %rd275,[%r331];
st.shared.u64 [_ZZ13BarleaseAwaitE7arrival_$_0],%rd275;
setp.ne.s64 %p88,%rd275,-9223372036854775808;
@%p88 bra $L__BB0_93;
bra.uni $L__BB0_81;
$L__BB0_93:
ld.param.u64 %rd322,[BarleaseAwait_param_0+136];
cvta.to.global.u64 %rd321,%rd322;
ld.shared.u64 %rd292,[_ZZ13BarleaseAwaitE7arrival_$_0];
ld.shared.u32 %r340,[_ZZ13BarleaseAwaitE7arrival_$_2];
ld.shared.u32 %r341,[_ZZ13BarleaseAwaitE7arrival_$_1];
st.global.u64 [%rd321+496],%rd292;
st.global.v2.u32 [%rd321+504],{%r341,%r340};
cvt.u64.u32 %rd294,%r461;
st.global.u64 [%rd321+512],%rd294;
$L__BB0_94:
setp.gt.u32 %p114,%r1,8;
@%p114 bra $L__BB0_96;
mov.u32 %r376,%tid.x;
shl.b32 %r375,%r376,3;
mov.u32 %r374,_ZZ13BarleaseAwaitE12intake_state;
add.s32 %r373,%r374,%r375;
ld.volatile.shared.u64 %rd295,[%r373];
st.global.u64 [%rd3],%rd295;
$L__BB0_96:
setp.gt.u32 %p95,%r1,52;
@%p95 bra $L__BB0_98;
shl.b32 %r372,%r1,3;
mov.u32 %r350,_ZZ13BarleaseAwaitE12outlet_state;
add.s32 %r351,%r350,%r372;
ld.volatile.shared.u64 %rd299,[%r351];
st.global.u64 [%rd3+72],%rd299;
$L__BB0_98:
and.b32 %r352,%r461,1;
setp.eq.b32 %p96,%r352,1;
mov.pred %p97,0;
xor.pred %p98,%p96,%p97;
@%p98 bra $L__BB0_123;
ld.param.u32 %r120,[%rd1+48];
setp.eq.s32 %p99,%r120,0;
@%p99 bra $L__BB0_123;
cvt.u64.u32 %rd87,%r1;
mul.wide.u32 %rd88,%r1,16;
mov.u32 %r478,0;
$L__BB0_101:
mov.b64 %rd320,BarleaseAwait_param_0;
mul.wide.u32 %rd303,%r478,32;
add.s64 %rd304,%rd320,%rd303;
ld.param.u64 %rd305,[%rd304+208];
cvta.to.global.u64 %rd90,%rd305;
ld.param.u64 %rd91,[%rd304+192];
ld.param.u64 %rd92,[%rd304+216];
shr.u64 %rd93,%rd92,4;
setp.le.u64 %p100,%rd93,%rd87;
@%p100 bra $L__BB0_120;
add.s64 %rd94,%rd91,24576;
add.s64 %rd95,%rd91,16384;
add.s64 %rd96,%rd91,8192;
mov.u64 %rd360,%rd88;
mov.u64 %rd361,%rd87;
$L__BB0_103:
.pragma "nounroll";
setp.ge.u64 %p101,%rd361,%rd93;
@%p101 bra $L__BB0_105;
add.s64 %rd306,%rd91,%rd360;
ld.volatile.v4.u32 {%r414,%r413,%r412,%r411},[%rd306];
$L__BB0_105:
add.s64 %rd100,%rd361,512;
setp.ge.u64 %p102,%rd100,%rd93;
@%p102 bra $L__BB0_107;
add.s64 %rd307,%rd96,%rd360;
ld.volatile.v4.u32 {%r418,%r417,%r416,%r415},[%rd307];
$L__BB0_107:
add.s64 %rd101,%rd361,1024;
setp.ge.u64 %p103,%rd101,%rd93;
@%p103 bra $L__BB0_109;
add.s64 %rd308,%rd95,%rd360;
ld.volatile.v4.u32 {%r422,%r421,%r420,%r419},[%rd308];
$L__BB0_109:
add.s64 %rd102,%rd361,1536;
setp.ge.u64 %p104,%rd102,%rd93;
@%p104 bra $L__BB0_111;
add.s64 %rd309,%rd94,%rd360;
ld.volatile.v4.u32 {%r426,%r425,%r424,%r423},[%rd309];
$L__BB0_111:
add.s64 %rd103,%rd90,%rd360;
@%p101 bra $L__BB0_113;
st.global.v4.u32 [%rd103],{%r414,%r413,%r412,%r411};
$L__BB0_113:
@%p102 bra $L__BB0_115;
st.global.v4.u32 [%rd103+8192],{%r418,%r417,%r416,%r415};
$L__BB0_115:
@%p103 bra $L__BB0_117;
st.global.v4.u32 [%rd103+16384],{%r422,%r421,%r420,%r419};
$L__BB0_117:
@%p104 bra $L__BB0_119;
st.global.v4.u32 [%rd103+24576],{%r426,%r425,%r424,%r423};
$L__BB0_119:
add.s64 %rd361,%rd361,2048;
add.s64 %rd360,%rd360,32768;
setp.lt.u64 %p109,%rd361,%rd93;
@%p109 bra $L__BB0_103;
$L__BB0_120:
and.b64 %rd310,%rd92,-16;
add.s64 %rd106,%rd310,%rd87;
setp.ge.u64 %p110,%rd106,%rd92;
@%p110 bra $L__BB0_122;
cvta.to.global.u64 %rd311,%rd91;
add.s64 %rd312,%rd311,%rd106;
ld.volatile.global.u8 %rs8,[%rd312];
add.s64 %rd313,%rd90,%rd106;
st.global.u8 [%rd313],%rs8;
$L__BB0_122:
add.s32 %r478,%r478,1;
setp.lt.u32 %p111,%r478,%r120;
@%p111 bra $L__BB0_101;
$L__BB0_123:
ret;
$L__BB0_81:
ld.shared.u64 %rd62,[_ZZ13BarleaseAwaitE12intake_state+24];
cvt.u64.u32 %rd63,%r214;
add.s64 %rd276,%rd62,-1;
and.b64 %rd277,%rd276,-4294967296;
setp.eq.s64 %p89,%rd277,0;
@%p89 bra $L__BB0_83;
rem.u64 %rd356,%rd276,%rd63;
bra.uni $L__BB0_84;
$L__BB0_83:
cvt.u32.u64 %r332,%rd63;
cvt.u32.u64 %r333,%rd276;
rem.u32 %r334,%r333,%r332;
cvt.u64.u32 %rd356,%r334;
$L__BB0_84:
cvt.u64.u32 %rd282,%r215;
add.s64 %rd283,%rd282,95;
add.s32 %r335,%r215,31;
and.b32 %r336,%r335,63;
cvt.u64.u32 %rd284,%r336;
sub.s64 %rd67,%rd283,%rd284;
mul.lo.s64 %rd68,%rd356,%rd67;
add.s64 %rd285,%rd4,%rd68;
add.s64 %rd281,%rd285,4608;
ld.acquire.sys.u64 %rd357,[%rd281];
setp.eq.s64 %p90,%rd357,%rd62;
@%p90 bra $L__BB0_86;
bra.uni $L__BB0_85;
$L__BB0_86:
add.s64 %rd286,%rd5,%rd68;
ld.volatile.global.u64 %rd358,[%rd286+4616];
ld.volatile.global.u64 %rd76,[%rd286+4624];
ld.volatile.global.u64 %rd77,[%rd286+4632];
mov.u64 %rd357,%rd62;
bra.uni $L__BB0_87;
$L__BB0_85:
mov.u64 %rd358,0;
$L__BB0_87:
ld.shared.u64 %rd287,[_ZZ13BarleaseAwaitE12intake_state+24];
setp.ne.s64 %p91,%rd357,%rd287;
@%p91 bra $L__BB0_93;
add.s64 %rd83,%rd357,-1;
and.b64 %rd288,%rd83,-4294967296;
setp.eq.s64 %p92,%rd288,0;
@%p92 bra $L__BB0_90;
rem.u64 %rd359,%rd83,%rd63;
bra.uni $L__BB0_91;
$L__BB0_90:
cvt.u32.u64 %r337,%rd63;
cvt.u32.u64 %r338,%rd83;
rem.u32 %r339,%r338,%r337;
cvt.u64.u32 %rd359,%r339;
$L__BB0_91:
mul.lo.s64 %rd289,%rd359,%rd67;
add.s64 %rd290,%rd5,%rd289;
ld.volatile.global.u64 %rd291,[%rd290+4608];
setp.ne.s64 %p93,%rd291,%rd357;
@%p93 bra $L__BB0_93;
st.shared.u64 [_ZZ13BarleaseAwaitE7arrival_$_0],%rd358;
bra.uni $L__BB0_93;
}
.visible .entry BarleasePublish(
.param .align 8 .b8 BarleasePublish_param_0[704]
)
.maxntid 512,1,1
{
.reg .pred %p<106>;
.reg .b16 %rs<10>;
.reg .b32 %r<722>;
.reg .b64 %rd<333>;
.shared .align 8 .b8 _ZZ15BarleasePublishE12intake_state[72];
.shared .align 8 .b8 _ZZ15BarleasePublishE12outlet_state[424];
mov.b64 %rd76,BarleasePublish_param_0;
ld.param.u64 %rd2,[BarleasePublish_param_0+136];
cvta.to.global.u64 %rd3,%rd2;
ld.global.u64 %rd4,[%rd3+512];
ld.global.u64 %rd5,[%rd3+72];
mov.u32 %r318,%laneid;
mov.u32 %r1,%tid.x;
mov.u32 %r319,0;
mov.u32 %r320,31;
mov.u32 %r321,-1;
shfl.sync.idx.b32 %r2|%p4,%r1,%r318,%r320,%r321;
shr.u32 %r322,%r2,5;
shfl.sync.idx.b32 %r3|%p1,%r322,%r319,%r320,%r321;
ld.param.u64 %rd77,[BarleasePublish_param_0+168];
cvta.to.global.u64 %rd6,%rd77;
ld.param.u32 %r4,[BarleasePublish_param_0+72];
add.s32 %r323,%r4,7;
and.b32 %r5,%r323,-8;
mul.lo.s32 %r6,%r2,6;
sub.s32 %r7,%r6,%r5;
setp.lt.u32 %p5,%r7,8;
selp.b32 %r324,%r7,0,%p5;
cvt.u64.u32 %rd78,%r324;
add.s64 %rd79,%rd3,%rd78;
add.s64 %rd323,%rd79,496;
setp.ge.u32 %p6,%r6,%r4;
@%p6 bra $L__BB1_2;
cvt.u64.u32 %rd80,%r6;
add.s64 %rd323,%rd6,%rd80;
$L__BB1_2:
add.s32 %r8,%r6,2;
sub.s32 %r9,%r8,%r5;
setp.lt.u32 %p7,%r9,8;
selp.b32 %r325,%r9,0,%p7;
cvt.u64.u32 %rd81,%r325;
add.s64 %rd82,%rd3,%rd81;
add.s64 %rd324,%rd82,496;
setp.ge.u32 %p8,%r8,%r4;
@%p8 bra $L__BB1_4;
cvt.u64.u32 %rd83,%r8;
add.s64 %rd324,%rd6,%rd83;
$L__BB1_4:
add.s32 %r11,%r6,4;
sub.s32 %r12,%r11,%r5;
setp.lt.u32 %p9,%r12,8;
selp.b32 %r326,%r12,0,%p9;
cvt.u64.u32 %rd84,%r326;
add.s64 %rd85,%rd3,%rd84;
add.s32 %r327,%r6,3;
setp.eq.s32 %p10,%r327,%r4;
setp.lt.u32 %p12,%r8,%r4;
or.pred %p13,%p12,%p7;
selp.b32 %r328,-65536,0,%p13;
selp.b32 %r10,16711680,%r328,%p10;
add.s64 %rd325,%rd85,496;
setp.ge.u32 %p14,%r11,%r4;
@%p14 bra $L__BB1_6;
ld.param.u64 %rd310,[BarleasePublish_param_0+168];
cvta.to.global.u64 %rd309,%rd310;
cvt.u64.u32 %rd86,%r11;
add.s64 %rd325,%rd309,%rd86;
$L__BB1_6:
ld.param.u32 %r477,[BarleasePublish_param_0+72];
add.s32 %r332,%r6,5;
setp.eq.s32 %p15,%r332,%r477;
setp.lt.u32 %p17,%r11,%r477;
or.pred %p18,%p17,%p9;
selp.b32 %r333,65535,0,%p18;
selp.b32 %r334,255,%r333,%p15;
add.s32 %r335,%r5,13;
mul.wide.u32 %rd87,%r335,-1431655765;
shr.u64 %rd88,%rd87,34;
cvt.u32.u64 %r336,%rd88;
mov.u32 %r329,%laneid;
add.s32 %r337,%r6,1;
setp.eq.s32 %p19,%r337,%r477;
setp.lt.u32 %p21,%r6,%r477;
or.pred %p22,%p21,%p5;
selp.b32 %r338,65535,0,%p22;
selp.b32 %r339,255,%r338,%p19;
or.b32 %r340,%r10,%r339;
mov.u32 %r341,31;
mov.u32 %r342,-1;
shfl.sync.idx.b32 %r13|%p2,%r340,%r329,%r341,%r342;
setp.lt.u32 %p23,%r336,%r2;
selp.b32 %r343,0,-65536,%p23;
or.b32 %r344,%r334,%r343;
mov.u32 %r330,%laneid;
shfl.sync.idx.b32 %r14|%p3,%r344,%r330,%r341,%r342;
ld.param.u8 %rs1,[%rd76+88];
setp.eq.s16 %p24,%rs1,0;
or.b32 %r345,%r336,7;
setp.lt.u32 %p25,%r345,%r2;
or.pred %p26,%p25,%p24;
setp.eq.s32 %p27,%r336,%r2;
selp.b32 %r346,2,1,%p27;
selp.b32 %r347,0,%r346,%p26;
mov.u32 %r331,%laneid;
shfl.sync.idx.b32 %r17|%p28,%r347,%r331,%r341,%r342;
cvt.u32.u64 %r15,%rd4;
and.b32 %r16,%r15,1;
add.s64 %rd17,%rd5,1;
setp.eq.s32 %p29,%r17,0;
@%p29 bra $L__BB1_9;
setp.eq.s32 %p30,%r16,0;
ld.volatile.global.u16 %rs2,[%rd323];
ld.volatile.global.u16 %rs3,[%rd324];
mov.b32 %r348,{%rs2,%rs3};
and.b32 %r18,%r348,%r13;
ld.volatile.global.u16 %r349,[%rd325];
cvt.u32.u64 %r350,%rd17;
prmt.b32 %r351,%r350,%r349,4180;
and.b32 %r19,%r351,%r14;
@%p30 bra $L__BB1_9;
ld.param.u64 %rd306,[BarleasePublish_param_0+64];
setp.eq.s32 %p31,%r17,2;
cvt.u64.u32 %rd89,%r19;
cvt.u64.u32 %rd90,%r18;
bfi.b64 %rd91,%rd89,%rd90,32,32;
{
.reg .b64 %lhs;
.reg .b64 %rhs;
shl.b64 %lhs,%rd17,48;
shr.b64 %rhs,%rd17,16;
add.u64 %rd92,%lhs,%rhs;
}
selp.b64 %rd93,%rd92,%rd91,%p31;
cvta.to.global.u64 %rd94,%rd306;
mul.wide.u32 %rd95,%r2,8;
add.s64 %rd96,%rd94,%rd95;
st.volatile.global.u64 [%rd96+256],%rd93;
$L__BB1_9:
mov.u32 %r478,%tid.x;
ld.param.u64 %rd308,[BarleasePublish_param_0+136];
cvta.to.global.u64 %rd307,%rd308;
setp.gt.u32 %p32,%r478,8;
mul.wide.u32 %rd97,%r478,8;
add.s64 %rd18,%rd307,%rd97;
shl.b32 %r352,%r478,3;
mov.u32 %r353,_ZZ15BarleasePublishE12intake_state;
add.s32 %r20,%r353,%r352;
@%p32 bra $L__BB1_11;
ld.volatile.global.u64 %rd98,[%rd18];
st.shared.u64 [%r20],%rd98;
$L__BB1_11:
mov.u32 %r479,%tid.x;
setp.gt.u32 %p33,%r479,52;
@%p33 bra $L__BB1_13;
ld.volatile.global.u64 %rd99,[%rd18+72];
mov.u32 %r355,_ZZ15BarleasePublishE12outlet_state;
add.s32 %r356,%r355,%r352;
st.shared.u64 [%r356],%rd99;
$L__BB1_13:
setp.eq.s32 %p34,%r16,0;
bar.sync 0;
@%p34 bra $L__BB1_84;
ld.param.u64 %rd21,[%rd76+168];
ld.param.u64 %rd22,[%rd76+64];
cvta.to.global.u64 %rd23,%rd22;
ld.param.u8 %rs4,[%rd76+88];
setp.ne.s16 %p35,%rs4,0;
@%p35 bra $L__BB1_37;
mov.u32 %r480,%tid.x;
ld.shared.u32 %rd100,[_ZZ15BarleasePublishE12outlet_state+24];
ld.param.v2.u32 {%r360,%r361},[%rd76+80];
cvt.u64.u32 %rd101,%r360;
cvt.u64.u32 %rd102,%r361;
add.s64 %rd103,%rd102,95;
add.s32 %r364,%r361,31;
and.b32 %r365,%r364,63;
cvt.u64.u32 %rd104,%r365;
sub.s64 %rd105,%rd103,%rd104;
mul.lo.s64 %rd106,%rd105,%rd101;
add.s64 %rd107,%rd106,8703;
and.b64 %rd24,%rd107,-4096;
ld.param.u64 %rd25,[%rd76+72];
setp.lt.u64 %p36,%rd25,4096;
selp.b64 %rd108,256,4096,%p36;
add.s64 %rd109,%rd25,%rd108;
add.s64 %rd110,%rd109,-1;
neg.s64 %rd111,%rd108;
and.b64 %rd112,%rd110,%rd111;
mul.lo.s64 %rd26,%rd112,%rd100;
shr.u64 %rd113,%rd25,4;
cvt.u64.u32 %rd326,%r480;
setp.le.u64 %p37,%rd113,%rd326;
@%p37 bra $L__BB1_34;
shl.b64 %rd114,%rd326,4;
add.s64 %rd115,%rd114,%rd24;
add.s64 %rd116,%rd115,%rd26;
add.s64 %rd327,%rd23,%rd116;
$L__BB1_17:
.pragma "nounroll";
setp.ge.u64 %p38,%rd326,%rd113;
@%p38 bra $L__BB1_19;
shl.b64 %rd119,%rd326,4;
add.s64 %rd118,%rd21,%rd119;
ld.volatile.v4.u32 {%r564,%r563,%r562,%r561},[%rd118];
$L__BB1_19:
add.s64 %rd121,%rd326,512;
setp.ge.u64 %p39,%rd121,%rd113;
@%p39 bra $L__BB1_21;
shl.b64 %rd123,%rd326,4;
add.s64 %rd124,%rd21,%rd123;
add.s64 %rd122,%rd124,8192;
ld.volatile.v4.u32 {%r566,%r565,%r567,%r568},[%rd122];
$L__BB1_21:
add.s64 %rd126,%rd326,1024;
setp.ge.u64 %p40,%rd126,%rd113;
@%p40 bra $L__BB1_23;
shl.b64 %rd128,%rd326,4;
add.s64 %rd129,%rd21,%rd128;
add.s64 %rd127,%rd129,16384;
ld.volatile.v4.u32 {%r569,%r570,%r571,%r572},[%rd127];
$L__BB1_23:
add.s64 %rd131,%rd326,1536;
setp.ge.u64 %p41,%rd131,%rd113;
@%p41 bra $L__BB1_25;
shl.b64 %rd133,%rd326,4;
add.s64 %rd134,%rd21,%rd133;
add.s64 %rd132,%rd134,24576;
ld.volatile.v4.u32 {%r573,%r574,%r575,%r576},[%rd132];
$L__BB1_25:
setp.ge.u64 %p101,%rd326,%rd113;
@%p101 bra $L__BB1_27;
st.global.v4.u32 [%rd327],{%r564,%r563,%r562,%r561};
$L__BB1_27:
add.s64 %rd297,%rd326,512;
setp.ge.u64 %p97,%rd297,%rd113;
@%p97 bra $L__BB1_29;
st.global.v4.u32 [%rd327+8192],{%r566,%r565,%r567,%r568};
$L__BB1_29:
add.s64 %rd298,%rd326,1024;
setp.ge.u64 %p98,%rd298,%rd113;
@%p98 bra $L__BB1_31;
st.global.v4.u32 [%rd327+16384],{%r569,%r570,%r571,%r572};
$L__BB1_31:
add.s64 %rd305,%rd326,1536;
setp.ge.u64 %p102,%rd305,%rd113;
@%p102 bra $L__BB1_33;
st.global.v4.u32 [%rd327+24576],{%r573,%r574,%r575,%r576};
$L__BB1_33:
add.s64 %rd327,%rd327,32768;
add.s64 %rd326,%rd326,2048;
setp.lt.u64 %p46,%rd326,%rd113;
@%p46 bra $L__BB1_17;
$L__BB1_34:
ld.param.u64 %rd299,[%rd76+72];
mov.u32 %r466,%tid.x;
cvt.u64.u32 %rd143,%r466;
and.b64 %rd144,%rd299,-16;
add.s64 %rd33,%rd144,%rd143;
setp.ge.u64 %p47,%rd33,%rd299;
add.s64 %rd145,%rd24,%rd26;
add.s64 %rd34,%rd23,%rd145;
@%p47 bra $L__BB1_36;
cvta.to.global.u64 %rd146,%rd21;
add.s64 %rd147,%rd146,%rd33;
ld.volatile.global.u8 %rs5,[%rd147];
add.s64 %rd148,%rd34,%rd33;
st.global.u8 [%rd148],%rs5;
$L__BB1_36:
bar.sync 0;
$L__BB1_37:
setp.ne.s32 %p48,%r3,4;
@%p48 bra $L__BB1_77;
ld.param.u64 %rd304,[BarleasePublish_param_0+136];
cvta.to.global.u64 %rd303,%rd304;
mov.u64 %rd329,%globaltimer;
ld.global.u64 %rd37,[%rd303+496];
ld.global.v2.u32 {%r384,%r385},[%rd303+504];
ld.param.u8 %rs6,[%rd76+88];
setp.eq.s16 %p49,%rs6,0;
@%p49 bra $L__BB1_63;
ld.param.u64 %rd153,[%rd76+64];
cvta.to.global.u64 %rd154,%rd153;
ld.param.v2.u32 {%r386,%r387},[%rd76+80];
cvt.u64.u32 %rd155,%r386;
cvt.u64.u32 %rd156,%r387;
add.s64 %rd157,%rd156,95;
add.s32 %r390,%r387,31;
and.b32 %r391,%r390,63;
cvt.u64.u32 %rd158,%r391;
sub.s64 %rd159,%rd157,%rd158;
mul.lo.s64 %rd160,%rd159,%rd155;
add.s64 %rd161,%rd160,8703;
and.b64 %rd162,%rd161,-4096;
ld.shared.u32 %rd163,[_ZZ15BarleasePublishE12outlet_state+24];
ld.param.u64 %rd164,[%rd76+72];
setp.lt.u64 %p50,%rd164,4096;
selp.b64 %rd165,256,4096,%p50;
add.s64 %rd166,%rd164,%rd165;
add.s64 %rd167,%rd166,-1;
neg.s64 %rd168,%rd165;
and.b64 %rd169,%rd167,%rd168;
mul.lo.s64 %rd170,%rd169,%rd163;
add.s64 %rd171,%rd162,%rd170;
add.s64 %rd38,%rd154,%rd171;
add.s64 %rd172,%rd164,15;
and.b64 %rd173,%rd172,-8;
setp.lt.u64 %p51,%rd173,3067;
@%p51 bra $L__BB1_42;
mov.u32 %r392,%laneid;
setp.ne.s32 %p52,%r392,0;
@%p52 bra $L__BB1_42;
ld.shared.u64 %rd174,[_ZZ15BarleasePublishE12outlet_state];
add.s64 %rd175,%rd174,1;
{
.reg .b64 %lhs;
.reg .b64 %rhs;
shl.b64 %lhs,%rd175,48;
shr.b64 %rhs,%rd175,16;
add.u64 %rd176,%lhs,%rhs;
}
st.volatile.global.u64 [%rd23+4352],%rd176;
$L__BB1_42:
ld.param.u64 %rd39,[%rd76+72];
mov.u32 %r393,%laneid;
shr.u64 %rd40,%rd39,4;
cvt.u64.u32 %rd41,%r393;
setp.le.u64 %p53,%rd40,%rd41;
@%p53 bra $L__BB1_61;
mov.u64 %rd328,%rd41;
$L__BB1_44:
.pragma "nounroll";
setp.ge.u64 %p54,%rd328,%rd40;
@%p54 bra $L__BB1_46;
shl.b64 %rd179,%rd328,4;
add.s64 %rd178,%rd21,%rd179;
ld.volatile.v4.u32 {%r564,%r563,%r562,%r561},[%rd178];
$L__BB1_46:
add.s64 %rd43,%rd328,32;
setp.ge.u64 %p55,%rd43,%rd40;
@%p55 bra $L__BB1_48;
shl.b64 %rd181,%rd43,4;
add.s64 %rd180,%rd21,%rd181;
ld.volatile.v4.u32 {%r566,%r565,%r567,%r568},[%rd180];
$L__BB1_48:
add.s64 %rd44,%rd328,64;
setp.ge.u64 %p56,%rd44,%rd40;
@%p56 bra $L__BB1_50;
shl.b64 %rd183,%rd44,4;
add.s64 %rd182,%rd21,%rd183;
ld.volatile.v4.u32 {%r569,%r570,%r571,%r572},[%rd182];
$L__BB1_50:
add.s64 %rd45,%rd328,96;
setp.ge.u64 %p57,%rd45,%rd40;
@%p57 bra $L__BB1_52;
shl.b64 %rd185,%rd45,4;
add.s64 %rd184,%rd21,%rd185;
ld.volatile.v4.u32 {%r573,%r574,%r575,%r576},[%rd184];
$L__BB1_52:
@%p54 bra $L__BB1_54;
shl.b64 %rd316,%rd328,4;
add.s64 %rd315,%rd38,%rd316;
st.global.v4.u32 [%rd315],{%r564,%r563,%r562,%r561};
$L__BB1_54:
add.s64 %rd311,%rd328,32;
setp.ge.u64 %p103,%rd311,%rd40;
@%p103 bra $L__BB1_56;
shl.b64 %rd322,%rd328,4;
add.s64 %rd321,%rd38,%rd322;
st.global.v4.u32 [%rd321+512],{%r566,%r565,%r567,%r568};
$L__BB1_56:
add.s64 %rd312,%rd328,64;
setp.ge.u64 %p104,%rd312,%rd40;
@%p104 bra $L__BB1_58;
shl.b64 %rd320,%rd328,4;
add.s64 %rd319,%rd38,%rd320;
st.global.v4.u32 [%rd319+1024],{%r569,%r570,%r571,%r572};
$L__BB1_58:
add.s64 %rd313,%rd328,96;
setp.ge.u64 %p105,%rd313,%rd40;
@%p105 bra $L__BB1_60;
shl.b64 %rd318,%rd328,4;
add.s64 %rd317,%rd38,%rd318;
st.global.v4.u32 [%rd317+1536],{%r573,%r574,%r575,%r576};
$L__BB1_60:
add.s64 %rd328,%rd328,128;
setp.lt.u64 %p62,%rd328,%rd40;
@%p62 bra $L__BB1_44;
$L__BB1_61:
ld.param.u64 %rd314,[%rd76+72];
and.b64 %rd187,%rd314,-16;
add.s64 %rd48,%rd187,%rd41;
setp.ge.u64 %p63,%rd48,%rd314;
@%p63 bra $L__BB1_63;
cvta.to.global.u64 %rd188,%rd21;
add.s64 %rd189,%rd188,%rd48;
ld.volatile.global.u8 %rs7,[%rd189];
add.s64 %rd190,%rd38,%rd48;
st.global.u8 [%rd190],%rs7;
$L__BB1_63:
bar.warp.sync -1;
mov.u32 %r410,%laneid;
setp.ne.s32 %p64,%r410,0;
@%p64 bra $L__BB1_77;
ld.shared.u32 %r411,[_ZZ15BarleasePublishE12outlet_state+24];
cvt.u64.u32 %rd191,%r411;
ld.param.v2.u32 {%r412,%r413},[%rd76+80];
mov.u64 %rd193,0;
cvt.u64.u32 %rd194,%r413;
add.s64 %rd195,%rd194,95;
add.s32 %r416,%r413,31;
and.b32 %r417,%r416,63;
cvt.u64.u32 %rd196,%r417;
sub.s64 %rd197,%rd195,%rd196;
mul.lo.s64 %rd198,%rd197,%rd191;
add.s64 %rd49,%rd23,%rd198;
st.volatile.global.u64 [%rd49+4616],%rd37;
ld.param.u64 %rd200,[%rd76+72];
st.volatile.global.u64 [%rd49+4624],%rd200;
st.volatile.global.u64 [%rd49+4632],%rd193;
ld.shared.u64 %rd50,[_ZZ15BarleasePublishE12outlet_state];
add.s64 %rd201,%rd50,1;
st.shared.u64 [_ZZ15BarleasePublishE12outlet_state],%rd201;
ld.shared.u64 %rd202,[_ZZ15BarleasePublishE12outlet_state+16];
add.s64 %rd51,%rd202,1;
st.shared.u64 [_ZZ15BarleasePublishE12outlet_state+16],%rd51;
add.s32 %r418,%r411,1;
setp.eq.s32 %p65,%r418,%r412;
selp.b32 %r185,0,%r418,%p65;
ld.volatile.shared.u64 %rd203,[_ZZ15BarleasePublishE12outlet_state+8];
setp.ge.u64 %p66,%rd201,%rd203;
setp.lt.u64 %p67,%rd201,%rd203;
selp.u32 %r419,1,0,%p67;
st.shared.v2.u32 [_ZZ15BarleasePublishE12outlet_state+24],{%r185,%r419};
@%p66 bra $L__BB1_66;
add.s64 %rd204,%rd50,2;
or.b64 %rd205,%rd204,-9223372036854775808;
ld.param.u32 %r420,[%rd76+84];
cvt.u64.u32 %rd207,%r420;
add.s64 %rd208,%rd207,95;
add.s32 %r421,%r420,31;
and.b32 %r422,%r421,63;
cvt.u64.u32 %rd209,%r422;
sub.s64 %rd210,%rd208,%rd209;
cvt.u64.u32 %rd211,%r185;
mul.lo.s64 %rd212,%rd210,%rd211;
add.s64 %rd214,%rd23,%rd212;
st.volatile.global.u64 [%rd214+4608],%rd205;
ld.param.u64 %rd215,[%rd76+136];
cvta.to.global.u64 %rd216,%rd215;
add.s64 %rd217,%rd51,1;
st.volatile.global.u64 [%rd216+640],%rd217;
$L__BB1_66:
fence.acq_rel.sys;
st.volatile.global.u64 [%rd49+4608],%rd201;
st.volatile.global.u64 [%rd23],%rd201;
ld.param.u8 %rs8,[%rd76+88];
setp.ne.s16 %p68,%rs8,0;
@%p68 bra $L__BB1_68;
mov.u64 %rd329,%globaltimer;
$L__BB1_68:
cvt.u32.u64 %r423,%rd329;
sub.s32 %r424,%r423,%r384;
cvt.u64.u32 %rd54,%r424;
setp.lt.u32 %p69,%r424,501;
mov.u64 %rd330,8;
@%p69 bra $L__BB1_70;
cvt.u32.u64 %r425,%rd54;
add.s32 %r426,%r425,-1;
mul.wide.u32 %rd222,%r426,274877907;
shr.u64 %rd223,%rd222,36;
clz.b64 %r427,%rd223;
cvt.u64.u32 %rd224,%r427;
mov.u64 %rd225,62;
sub.s64 %rd226,%rd225,%rd224;
shl.b64 %rd227,%rd226,1;
cvt.u32.u64 %r428,%rd226;
shr.u64 %rd228,%rd223,%r428;
add.s64 %rd229,%rd228,%rd227;
add.s64 %rd230,%rd229,-1;
min.u64 %rd231,%rd230,37;
add.s64 %rd330,%rd231,8;
$L__BB1_70:
cvt.u32.u64 %r429,%rd330;
mov.u32 %r430,_ZZ15BarleasePublishE12outlet_state;
add.s32 %r431,%r430,40;
shl.b32 %r432,%r429,3;
add.s32 %r433,%r431,%r432;
ld.shared.u64 %rd232,[%r433+16];
add.s64 %rd233,%rd232,1;
st.shared.u64 [%r433+16],%rd233;
ld.shared.u64 %rd234,[_ZZ15BarleasePublishE12outlet_state+40];
shl.b64 %rd235,%rd330,3;
add.s64 %rd236,%rd234,%rd235;
st.volatile.u64 [%rd236],%rd233;
cvt.u32.u64 %r434,%rd54;
setp.eq.s32 %p70,%r434,0;
@%p70 bra $L__BB1_72;
ld.shared.u64 %rd237,[_ZZ15BarleasePublishE12outlet_state+88];
add.s64 %rd238,%rd237,%rd54;
st.shared.u64 [_ZZ15BarleasePublishE12outlet_state+88],%rd238;
ld.shared.u64 %rd239,[_ZZ15BarleasePublishE12outlet_state+40];
st.volatile.u64 [%rd239+32],%rd238;
$L__BB1_72:
ld.shared.u64 %rd240,[_ZZ15BarleasePublishE12outlet_state+48];
setp.ge.u64 %p71,%rd240,%rd54;
@%p71 bra $L__BB1_74;
ld.shared.u64 %rd241,[_ZZ15BarleasePublishE12outlet_state+80];
add.s64 %rd242,%rd241,1;
st.shared.u64 [_ZZ15BarleasePublishE12outlet_state+80],%rd242;
ld.shared.u64 %rd243,[_ZZ15BarleasePublishE12outlet_state+40];
st.volatile.u64 [%rd243+24],%rd242;
$L__BB1_74:
ld.shared.u32 %r435,[_ZZ15BarleasePublishE12outlet_state+32];
sub.s32 %r186,%r385,%r435;
setp.eq.s32 %p72,%r186,0;
@%p72 bra $L__BB1_76;
cvt.u64.u32 %rd244,%r186;
ld.shared.u64 %rd245,[_ZZ15BarleasePublishE12outlet_state+72];
add.s64 %rd246,%rd245,%rd244;
st.shared.u64 [_ZZ15BarleasePublishE12outlet_state+72],%rd246;
ld.shared.u64 %rd247,[_ZZ15BarleasePublishE12outlet_state+40];
st.volatile.u64 [%rd247+16],%rd246;
$L__BB1_76:
st.shared.u32 [_ZZ15BarleasePublishE12outlet_state+32],%r385;
ld.shared.u64 %rd248,[_ZZ15BarleasePublishE12outlet_state+64];
add.s64 %rd249,%rd248,1;
st.shared.u64 [_ZZ15BarleasePublishE12outlet_state+64],%rd249;
ld.shared.u64 %rd250,[_ZZ15BarleasePublishE12outlet_state+40];
st.volatile.u64 [%rd250+8],%rd249;
ld.shared.u64 %rd251,[_ZZ15BarleasePublishE12outlet_state+56];
add.s64 %rd252,%rd251,1;
st.shared.u64 [_ZZ15BarleasePublishE12outlet_state+56],%rd252;
ld.shared.u64 %rd253,[_ZZ15BarleasePublishE12outlet_state+40];
st.volatile.u64 [%rd253],%rd252;
$L__BB1_77:
setp.ne.s32 %p73,%r3,5;
@%p73 bra $L__BB1_79;
ld.volatile.global.u64 %rd254,[%rd23+64];
st.volatile.shared.u64 [_ZZ15BarleasePublishE12outlet_state+8],%rd254;
$L__BB1_79:
bar.warp.sync -1;
setp.ne.s32 %p74,%r2,0;
@%p74 bra $L__BB1_83;
ld.param.u64 %rd300,[%rd76+56];
ld.shared.u64 %rd255,[_ZZ15BarleasePublishE12intake_state+24];
ld.shared.u64 %rd256,[_ZZ15BarleasePublishE12intake_state];
sub.s64 %rd257,%rd255,%rd256;
ld.shared.u64 %rd258,[_ZZ15BarleasePublishE12intake_state+16];
add.s64 %rd57,%rd258,%rd257;
st.shared.u64 [_ZZ15BarleasePublishE12intake_state+16],%rd57;
add.s64 %rd58,%rd255,1;
st.shared.u64 [_ZZ15BarleasePublishE12intake_state],%rd58;
ld.shared.u64 %rd259,[_ZZ15BarleasePublishE12intake_state+8];
add.s64 %rd59,%rd259,1;
st.shared.u64 [_ZZ15BarleasePublishE12intake_state+8],%rd59;
setp.eq.s64 %p75,%rd300,0;
@%p75 bra $L__BB1_82;
ld.param.u64 %rd301,[%rd76+56];
cvta.to.global.u64 %rd260,%rd301;
st.volatile.global.u64 [%rd260],%rd58;
$L__BB1_82:
ld.param.u64 %rd302,[%rd76+48];
cvta.to.global.u64 %rd261,%rd302;
st.volatile.global.u64 [%rd261],%rd58;
st.volatile.global.u64 [%rd261+8],%rd59;
st.volatile.global.u64 [%rd261+16],%rd57;
$L__BB1_83:
bar.warp.sync -1;
$L__BB1_84:
setp.ne.s32 %p76,%r2,0;
@%p76 bra $L__BB1_87;
cvt.u32.u64 %r476,%rd4;
and.b32 %r436,%r476,4;
setp.eq.s32 %p77,%r436,0;
setp.ne.s32 %p78,%r476,3;
and.pred %p79,%p78,%p77;
@%p79 bra $L__BB1_87;
mov.u64 %rd262,0;
st.shared.u64 [_ZZ15BarleasePublishE12intake_state+64],%rd262;
st.shared.u64 [_ZZ15BarleasePublishE12intake_state+48],%rd262;
ld.param.u64 %rd264,[%rd76+176];
{ // callseq 0,0
.reg .b32 temp_param_reg;
.param .b64 param0;
st.param.b64 [param0+0],%rd264;
.param .b32 param1;
st.param.b32 [param1+0],0;
call.uni 
cudaGraphSetConditional,
(
param0,
param1
);
} // callseq 0
$L__BB1_87:
bar.sync 0;
ld.param.u32 %r219,[%rd76+184];
setp.eq.s32 %p80,%r219,0;
@%p80 bra $L__BB1_115;
mov.u32 %r467,%tid.x;
cvt.u64.u32 %rd60,%r467;
mov.u32 %r657,0;
$L__BB1_89:
cvt.u64.u32 %rd61,%r657;
setp.ne.s32 %p81,%r16,0;
@%p81 bra $L__BB1_91;
bra.uni $L__BB1_90;
$L__BB1_91:
shl.b64 %rd270,%rd61,5;
add.s64 %rd271,%rd76,%rd270;
add.s64 %rd331,%rd271,200;
bra.uni $L__BB1_92;
$L__BB1_90:
shl.b64 %rd267,%rd61,5;
add.s64 %rd268,%rd76,%rd267;
add.s64 %rd331,%rd268,208;
$L__BB1_92:
ld.param.u64 %rd65,[%rd331];
setp.eq.s64 %p82,%rd65,0;
@%p82 bra $L__BB1_114;
shl.b64 %rd273,%rd61,5;
add.s64 %rd274,%rd76,%rd273;
ld.param.u64 %rd275,[%rd274+192];
cvta.to.global.u64 %rd66,%rd275;
ld.param.u64 %rd67,[%rd274+216];
shr.u64 %rd68,%rd67,4;
setp.le.u64 %p83,%rd68,%rd60;
@%p83 bra $L__BB1_112;
mov.u64 %rd332,%rd60;
$L__BB1_95:
.pragma "nounroll";
setp.ge.u64 %p84,%rd332,%rd68;
@%p84 bra $L__BB1_97;
shl.b64 %rd277,%rd332,4;
add.s64 %rd276,%rd65,%rd277;
ld.volatile.v4.u32 {%r564,%r563,%r562,%r561},[%rd276];
$L__BB1_97:
add.s64 %rd70,%rd332,512;
setp.ge.u64 %p85,%rd70,%rd68;
@%p85 bra $L__BB1_99;
shl.b64 %rd279,%rd70,4;
add.s64 %rd278,%rd65,%rd279;
ld.volatile.v4.u32 {%r566,%r565,%r567,%r568},[%rd278];
$L__BB1_99:
add.s64 %rd71,%rd332,1024;
setp.ge.u64 %p86,%rd71,%rd68;
@%p86 bra $L__BB1_101;
shl.b64 %rd281,%rd71,4;
add.s64 %rd280,%rd65,%rd281;
ld.volatile.v4.u32 {%r569,%r570,%r571,%r572},[%rd280];
$L__BB1_101:
add.s64 %rd72,%rd332,1536;
setp.ge.u64 %p87,%rd72,%rd68;
@%p87 bra $L__BB1_103;
shl.b64 %rd283,%rd72,4;
add.s64 %rd282,%rd65,%rd283;
ld.volatile.v4.u32 {%r573,%r574,%r575,%r576},[%rd282];
$L__BB1_103:
shl.b64 %rd284,%rd332,4;
add.s64 %rd73,%rd66,%rd284;
@%p84 bra $L__BB1_105;
st.global.v4.u32 [%rd73],{%r564,%r563,%r562,%r561};
$L__BB1_105:
@%p85 bra $L__BB1_107;
st.global.v4.u32 [%rd73+8192],{%r566,%r565,%r567,%r568};
$L__BB1_107:
@%p86 bra $L__BB1_109;
st.global.v4.u32 [%rd73+16384],{%r569,%r570,%r571,%r572};
$L__BB1_109:
@%p87 bra $L__BB1_111;
st.global.v4.u32 [%rd73+24576],{%r573,%r574,%r575,%r576};
$L__BB1_111:
add.s64 %rd332,%rd332,2048;
setp.lt.u64 %p92,%rd332,%rd68;
@%p92 bra $L__BB1_95;
$L__BB1_112:
and.b64 %rd285,%rd67,-16;
add.s64 %rd75,%rd285,%rd60;
setp.ge.u64 %p93,%rd75,%rd67;
@%p93 bra $L__BB1_114;
cvta.to.global.u64 %rd286,%rd65;
add.s64 %rd287,%rd286,%rd75;
ld.volatile.global.u8 %rs9,[%rd287];
add.s64 %rd288,%rd66,%rd75;
st.global.u8 [%rd288],%rs9;
$L__BB1_114:
cvt.u32.u64 %r455,%rd61;
add.s32 %r657,%r455,1;
setp.lt.u32 %p94,%r657,%r219;
@%p94 bra $L__BB1_89;
$L__BB1_115:
mov.u32 %r468,%tid.x;
setp.gt.u32 %p99,%r468,8;
@%p99 bra $L__BB1_117;
mov.u32 %r475,%tid.x;
shl.b32 %r474,%r475,3;
mov.u32 %r473,_ZZ15BarleasePublishE12intake_state;
add.s32 %r472,%r473,%r474;
ld.volatile.shared.u64 %rd289,[%r472];
st.global.u64 [%rd18],%rd289;
$L__BB1_117:
mov.u32 %r469,%tid.x;
setp.gt.u32 %p100,%r469,52;
@%p100 bra $L__BB1_119;
mov.u32 %r471,%tid.x;
shl.b32 %r470,%r471,3;
mov.u32 %r464,_ZZ15BarleasePublishE12outlet_state;
add.s32 %r465,%r464,%r470;
ld.volatile.shared.u64 %rd293,[%r465];
st.global.u64 [%rd18+72],%rd293;
$L__BB1_119:
ret;
}
)ptx"
